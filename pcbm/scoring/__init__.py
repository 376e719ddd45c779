"""Scoring any subject: evaluate, compare, check and predict."""
