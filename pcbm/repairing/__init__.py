"""Fitting a model again so that an audit's slices improve."""
