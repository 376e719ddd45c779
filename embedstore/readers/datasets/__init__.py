"""Public datasets, recognised by the files that their publishers ship."""
