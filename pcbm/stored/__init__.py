"""What the workflows share: reading models, banks and data from a store, measuring them, and saving them."""
