"""Training a PCBM from the store, with its controls, and reading or exporting it."""
