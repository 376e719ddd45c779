"""ConceptNet from a file: the official dump, or triples."""

import gzip
import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from embedstore.concepts.conceptnet.edges import DUMP_URL, RELATIONS, Edge, Graph, english_edge, offline_route
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import progress
from embedstore.io.downloads import cache_folder, download
from embedstore.io.drafts import drafting
from embedstore.readers.names import key
from embedstore.readers.tables import as_number
from embedstore.readers.tables.delimited import delimited_grid
from embedstore.readers.tables.grid import GridRow, trimmed
from embedstore.readers.tables.text import detect_encoding, first_bytes
from embedstore.spelling import option

__all__ = ["file_graph", "official_graph", "read_edges"]

_MEGABYTE = 10**6
_WORTH_CACHING = 20 * _MEGABYTE
# The dump has tens of millions of lines, so nearly all are turned away by their first bytes.
_WANTED_ASSERTIONS = tuple(f"/a/[/r/{relation}/,/c/en/".encode() for relation in RELATIONS)
_RELATION_NAMES = {key(relation): relation for relation in RELATIONS}
_GZIP_SIGNATURE = b"\x1f\x8b"


def official_graph() -> Graph:
    """The 5.7 dump. It is downloaded once, and only its filtered table is kept."""
    table = cache_folder() / "conceptnet" / "assertions-5.7.0.tsv"
    if not table.exists():
        dump = download(DUMP_URL, None, offline_route=offline_route())
        try:
            _write_table(table, dump)
        except InputError as error:
            dump.unlink()
            raise InputError(f"The download of {DUMP_URL} is damaged. Try again. {offline_route()}") from error
        dump.unlink(missing_ok=True)
    return _indexed(read_edges(table))


def file_graph(path: Path) -> Graph:
    """A dump or a file of triples. A large one is filtered once, into a table in the cache."""
    if not path.is_file():
        raise NotFoundError(
            f"There is no file {path}. {option('source')} takes a dump, a file of triples, 'api' or an address."
        )
    status = path.stat()
    if status.st_size >= _WORTH_CACHING:
        stamp = hashlib.sha256(ascii((str(path.resolve()), status.st_size, status.st_mtime_ns)).encode()).hexdigest()
        table = cache_folder() / "conceptnet" / f"{stamp[:16]}.tsv"
        if not table.exists():
            _write_table(table, path)
        path = table
    return _indexed(read_edges(path))


def _write_table(table: Path, source: Path) -> None:
    rows = ("\t".join(str(field) for field in edge if field is not None) for edge in read_edges(source))
    with drafting(table) as draft:
        draft.write_text("\n".join(rows), encoding="utf-8")


def _indexed(edges: Iterable[Edge]) -> Graph:
    # Without spaces, so that the label `diningtable` finds "dining table".
    by_subject = defaultdict(list)
    for edge in edges:
        by_subject[edge.subject.replace(" ", "")].append(edge)
    return lambda term: by_subject.get(term.replace(" ", ""), [])


def read_edges(path: Path) -> Iterator[Edge]:
    """Stream the wanted edges of a dump, or of lines `relation <tab> head <tab> tail [<tab> weight]`."""
    found = False
    for number, cells in _rows(path):
        try:
            edge = _parse(cells)
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(
                f"Line {number} of {path} is neither a ConceptNet assertion nor a triple. "
                "Write a relation, a head, a tail and perhaps a weight, with tabs between them."
            ) from error
        if edge:
            found = True
            yield edge
    if not found:
        raise InputError(f"{path} has no English edge of {', '.join(RELATIONS)}. The relation comes first in a triple.")


def _parse(cells: list[str]) -> Edge | None:
    if not cells or cells[0].startswith("#"):
        return None
    if cells[0].startswith("/a/"):
        _, relation, start, end, facts = cells
        return english_edge(relation, start, end, json.loads(facts).get("weight"))
    relation, start, end, *weight = [*cells, ""]  # a row's empty last cells are trimmed
    if (known := _RELATION_NAMES.get(key(relation.removeprefix("/r/")))) is None:  # a header, too
        return None
    return english_edge(known, start, end, as_number(weight[0].replace(",", ".")) if weight and weight[0] else None)


def _rows(path: Path) -> Iterator[GridRow]:
    """A dump is UTF-8 and huge, so it is sifted as bytes. Triples may have been saved by any program."""
    head = first_bytes(path)
    if not head.startswith((_GZIP_SIGNATURE, b"/a/")):
        yield from delimited_grid(path, detect_encoding(path), None)()
        return
    for number, line in enumerate(_raw_lines(path), 1):
        if not line.startswith(b"/a/") or line.startswith(_WANTED_ASSERTIONS):
            yield number, trimmed(line.decode("utf-8-sig", "replace").split("\t"))


def _raw_lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file, progress(f"Reading {path.name} (MB)", path.stat().st_size // _MEGABYTE) as advance:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_SIGNATURE) else file
        shown = 0
        try:
            while lines := stream.readlines(_MEGABYTE):
                yield from lines
                advance(file.tell() // _MEGABYTE - shown)
                shown = file.tell() // _MEGABYTE
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{path} is cut short or damaged ({error}). Download it again.") from error
