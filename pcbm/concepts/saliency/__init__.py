"""Where a concept is in a picture."""
