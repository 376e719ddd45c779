"""Concepts from the neighbours of class names in ConceptNet (Speer et al. 2017, CC BY-SA 4.0)."""

from embedstore.concepts.conceptnet.walk import Link, conceptnet_terms

__all__ = ["Link", "conceptnet_terms"]
