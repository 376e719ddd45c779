"""Concept banks: building them from words, examples and graphs, and keeping them in a store."""

from embedstore.concepts.cav.attributes import metadata_pools, read_marks, table_pools
from embedstore.concepts.cav.bank import Pool, example_pools, label_pools
from embedstore.concepts.cav.fit import fit_cav
from embedstore.concepts.cav.recognition import Recognizer, sketches_of
from embedstore.concepts.conceptnet import conceptnet_terms
from embedstore.concepts.facade import Concepts, random_bank
from embedstore.concepts.knowledge import Knowledge, Properties
from embedstore.concepts.saved_banks import SavedConcept
from embedstore.concepts.text.lexicon import (
    Word,
    label_concepts,
    label_words,
    read_words,
    vocabulary,
    vocabulary_entries,
)
from embedstore.concepts.words import ESC10_ATTRIBUTES, name_key, phrase, stems

__all__ = [
    "ESC10_ATTRIBUTES",
    "Concepts",
    "Knowledge",
    "Pool",
    "Properties",
    "Recognizer",
    "SavedConcept",
    "Word",
    "conceptnet_terms",
    "example_pools",
    "fit_cav",
    "label_concepts",
    "label_pools",
    "label_words",
    "metadata_pools",
    "name_key",
    "phrase",
    "random_bank",
    "read_marks",
    "read_words",
    "sketches_of",
    "stems",
    "table_pools",
    "vocabulary",
    "vocabulary_entries",
]
