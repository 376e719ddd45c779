"""The concept bottleneck itself: how it is fitted, edited and saved. It knows no store."""
