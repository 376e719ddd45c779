"""Tasks, the fitted bottleneck and a model's lineage, as plain data."""
