"""Finding the unlabelled items that would help an audited model most, and adding them once they have labels."""
