"""Where a classifier fails and how to repair it: arrays in, data out. docs/audit.md describes the method."""
