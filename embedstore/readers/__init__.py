"""Find the items in folders, manifests, vector files and known datasets. Readers neither hash nor decode media."""

from embedstore.readers.classes import read_classes
from embedstore.readers.columns import naming_columns
from embedstore.readers.datasets.cub import cub_class_attributes
from embedstore.readers.detect import read_objects, read_source
from embedstore.readers.folders import read_examples
from embedstore.readers.matching import Matches, match_items
from embedstore.readers.names import split_named
from embedstore.readers.objects.contents import as_numpy
from embedstore.readers.objects.examples import Example
from embedstore.readers.objects.frames import columns_in, is_frame, table_of
from embedstore.readers.objects.reading import Objects
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables import Row, Table, as_flag, read_lines, read_table
from embedstore.readers.tables.table import Batch
from embedstore.readers.tables.text import read_yaml

__all__ = [
    "Batch",
    "Example",
    "Matches",
    "Objects",
    "ReadOptions",
    "Row",
    "Table",
    "as_flag",
    "as_numpy",
    "columns_in",
    "cub_class_attributes",
    "is_frame",
    "match_items",
    "naming_columns",
    "read_classes",
    "read_examples",
    "read_lines",
    "read_objects",
    "read_source",
    "read_table",
    "read_yaml",
    "split_named",
    "table_of",
]
