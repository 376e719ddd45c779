"""Metrics, intervals and the scores of slices."""
