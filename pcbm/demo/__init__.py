"""The demo's pictures and its classifier."""
