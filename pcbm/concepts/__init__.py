"""Whether a concept detects what it names, and where."""
