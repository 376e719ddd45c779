"""Find the items in folders, manifests, vector files and known datasets. Readers neither hash nor decode media."""

from embedstore.readers.classes import read_classes
from embedstore.readers.columns import naming_columns
from embedstore.readers.datasets.cub import cub_class_attributes
from embedstore.readers.detect import read_source
from embedstore.readers.folders import read_examples
from embedstore.readers.matching import Matches, match_items
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables import Row, Table, as_flag, read_lines, read_table
from embedstore.readers.tables.table import Batch
from embedstore.readers.tables.text import read_yaml

__all__ = [
    "Batch",
    "Matches",
    "ReadOptions",
    "Row",
    "Table",
    "as_flag",
    "cub_class_attributes",
    "match_items",
    "naming_columns",
    "read_classes",
    "read_examples",
    "read_lines",
    "read_source",
    "read_table",
    "read_yaml",
]
