"""Concepts from positive and negative examples."""

from embedstore.concepts.cav.fit import Cav, fit_cav

__all__ = ["Cav", "fit_cav"]
