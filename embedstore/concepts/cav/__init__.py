"""Concepts from positive and negative examples."""
