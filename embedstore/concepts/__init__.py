"""Concept banks: building them from words, examples and graphs, and keeping them in a store."""

from embedstore.concepts.cav import Cav, fit_cav
from embedstore.concepts.conceptnet import conceptnet_terms
from embedstore.concepts.controls import random_bank
from embedstore.concepts.facade import Concepts
from embedstore.concepts.ontology import ontology_terms
from embedstore.concepts.words import ESC10_ATTRIBUTES, label_concepts, name_key, vocabulary

__all__ = [
    "ESC10_ATTRIBUTES",
    "Cav",
    "Concepts",
    "conceptnet_terms",
    "fit_cav",
    "label_concepts",
    "name_key",
    "ontology_terms",
    "random_bank",
    "vocabulary",
]
