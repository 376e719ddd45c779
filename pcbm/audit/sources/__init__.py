"""Where attributes come from. Each file is one source."""
