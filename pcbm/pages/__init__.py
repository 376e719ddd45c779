"""What every page, plot and sheet shares. Each feature keeps its own template."""
