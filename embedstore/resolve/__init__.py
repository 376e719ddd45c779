"""What an omitted dataset or backbone means, and backbones that are loaded once and checked."""
