"""Each module measures the product beside a peer, in one run. `python -m benchmarks --help` runs them."""
