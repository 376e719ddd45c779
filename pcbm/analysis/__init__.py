"""Whether concepts can be trusted. Arrays in, data out: nothing here opens a store or prints."""
