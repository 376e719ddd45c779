"""Finding the rows with the highest inner product."""
