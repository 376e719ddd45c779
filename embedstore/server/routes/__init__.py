"""The routes, one module a topic. Names and ids travel in the query or body, since they may hold any character."""
