"""Concepts from words, through a joint model or a text map."""
