"""Data that is held in memory: Datasets, data frames and arrays. None of their libraries is imported."""
