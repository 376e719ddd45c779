"""Results as plots, CSV files and pages. Nothing here opens a store."""
