"""What the workbench browses: a dataset's map, and a model's answer for each item."""
