"""The paper's experiments: shifted scenarios, the editing study and the reproduction."""
