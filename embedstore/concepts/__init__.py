"""Concept banks: building them from words, examples and graphs, and keeping them in a store."""

from embedstore.concepts.cav import Cav, fit_cav
from embedstore.concepts.controls import random_bank
from embedstore.concepts.facade import Concepts
from embedstore.concepts.words import label_concepts, name_key, vocabulary

__all__ = ["Cav", "Concepts", "fit_cav", "label_concepts", "name_key", "random_bank", "vocabulary"]
