"""The paper's experiments from a TOML file: planned as runs, kept as JSON, and shown as tables and figures."""
