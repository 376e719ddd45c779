"""Tables and lists, as spreadsheets, Windows and scripts save them."""

from embedstore.readers.tables.formats import read_table
from embedstore.readers.tables.lists import read_lines
from embedstore.readers.tables.table import Batch, Row, Table, as_flag, as_number, as_text

__all__ = ["Batch", "Row", "Table", "as_flag", "as_number", "as_text", "read_lines", "read_table"]
