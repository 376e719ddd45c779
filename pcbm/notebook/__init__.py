"""The jobs on a model and data that are held in memory, with no store to name."""
