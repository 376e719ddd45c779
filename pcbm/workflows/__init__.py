"""One module a job, shared by the command line and the service. Each takes a store, returns data and never prints."""
