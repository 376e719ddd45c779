"""The model routes. Each parses a request, calls a workflow and returns its result."""
