"""A model's report, which gathers every other feature's view of it."""
