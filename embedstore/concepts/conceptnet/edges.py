"""The edges of ConceptNet that describe things, from a file or from its web API.

The API is slow and often down, so every answer is cached.
"""

import gzip
import hashlib
import json
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

import httpx
from tenacity import Retrying, retry_if_exception_type, retry_if_result, stop_after_attempt, wait_exponential

from embedstore.errors import InputError, NotFoundError, quoted
from embedstore.feedback import progress, warn
from embedstore.io.downloads import DownloadError, cache_folder, download
from embedstore.io.drafts import drafting
from embedstore.readers.names import key
from embedstore.readers.tables import as_number
from embedstore.readers.tables.delimited import delimited_grid
from embedstore.readers.tables.grid import GridRow, trimmed
from embedstore.readers.tables.text import detect_encoding, first_bytes
from embedstore.spelling import option

RELATIONS = ("HasA", "PartOf", "MadeOf", "HasProperty", "IsA")
DUMP_URL = "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz"
_MEGABYTE = 10**6
_WORTH_CACHING = 20 * _MEGABYTE
# The dump has tens of millions of lines, so nearly all are turned away by their first bytes.
_WANTED_ASSERTIONS = tuple(f"/a/[/r/{relation}/,/c/en/".encode() for relation in RELATIONS)
_RELATION_NAMES = {key(relation): relation for relation in RELATIONS}
_GZIP_SIGNATURE = b"\x1f\x8b"
API_URL = "https://api.conceptnet.io"
TIMEOUT_SECONDS = 20.0
RETRY = Retrying(
    stop=stop_after_attempt(5),
    wait=wait_exponential(),
    retry=retry_if_exception_type(httpx.TransportError)
    | retry_if_result(lambda response: response.status_code in (429, 500, 502, 503, 504)),
    retry_error_callback=lambda state: state.outcome and state.outcome.result(),  # the last answer, or its error
)
_PAGE_SIZE = 1000
_MOST_PAGES = 200
_MOST_EDGES = 10_000  # the server cuts any query off here, and does not say so


def offline_route() -> str:
    """The sentence that ends an error of the network."""
    return (
        f"To work offline, fetch {DUMP_URL} elsewhere and give it, or a file of triples, as {option('source')}; "
        "or build the bank from your own words."
    )


class Edge(NamedTuple):
    relation: str
    start: str
    end: str
    weight: float | None = None

    @property
    def subject(self) -> str:
        """The term that the edge describes. PartOf points inwards: a wing is part of a bird."""
        return self.end if self.relation == "PartOf" else self.start

    @property
    def description(self) -> str:
        return self.start if self.relation == "PartOf" else self.end

    @property
    def wanted(self) -> bool:
        """An IsA that only one source asserts is too often wrong."""
        doubtful = self.relation == "IsA" and self.weight is not None and self.weight <= 1
        return self.relation in RELATIONS and not doubtful


# From a term to the edges whose subject it is.
Graph = Callable[[str], Iterable[Edge]]


def english_edge(relation: str, start: str, end: str, weight: float | None) -> Edge | None:
    """An edge from plain words or URIs such as /c/en/pickup_truck/n, or None if it is not one to follow."""
    terms = [_english_term(node) for node in (start, end)]
    edge = Edge(relation.removeprefix("/r/"), terms[0], terms[1], weight)
    return edge if all(terms) and edge.wanted else None


def _english_term(node: str) -> str:
    if node.startswith("/"):
        node = node.split("/")[3] if node.startswith("/c/en/") else ""
    return " ".join(unicodedata.normalize("NFC", node).replace("_", " ").lower().split())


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


class ApiGraph:
    """Gives the edges whose subject is a term."""

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")

    def __call__(self, term: str) -> list[Edge]:
        node = f"/c/en/{quote(term.replace(' ', '_'), safe='')}"
        key = hashlib.sha256(f"{self._url}{node}".encode()).hexdigest()[:24]
        cached = cache_folder() / "conceptnet" / "edges" / f"{key}.json"
        try:
            return [Edge(*fields) for fields in json.loads(cached.read_bytes())]
        except (FileNotFoundError, ValueError, TypeError):
            edges = [edge for edge in self._edges(node, term) if edge and edge.subject == term]
        with drafting(cached) as draft:
            draft.write_text(json.dumps(edges), encoding="utf-8")
        return edges

    def _edges(self, node: str, term: str) -> list[Edge | None]:
        with httpx.Client(
            timeout=TIMEOUT_SECONDS, headers={"Accept": "application/json"}, follow_redirects=True
        ) as client:
            edges = self._pages(client, f"{node}?")
            if len(edges) < _MOST_EDGES:
                return edges
            # A common word's translations and loose relations crowd out the edges that we follow.
            edges = []
            for relation in RELATIONS:
                side = "end" if relation == "PartOf" else "start"
                found = self._pages(client, f"/query?{side}={node}&rel=/r/{relation}&")
                if len(found) >= _MOST_EDGES:
                    warn(f"ConceptNet's API cut off the {relation} edges of {quoted(term)}. The dump has them all.")
                edges += found
            return edges

    def _pages(self, client: httpx.Client, query: str) -> list[Edge | None]:
        """One entry for each edge that the server gave; None for those that we do not follow."""
        edges, url = [], f"{self._url}{query}offset=0&limit={_PAGE_SIZE}"
        for _ in range(_MOST_PAGES):
            found, following = self._page(client, url)
            edges += found
            if not following:
                return edges
            url = urljoin(url, following)
            if urlsplit(url).netloc != urlsplit(self._url).netloc:
                raise self._failure("its next page is on another host")
        raise self._failure(f"{query.rstrip('?&')} still goes on after {_MOST_PAGES} pages")

    def _page(self, client: httpx.Client, url: str) -> tuple[list[Edge | None], str | None]:
        try:
            response = RETRY.copy()(client.get, url)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._failure(f"the connection failed or timed out ({type(error).__name__})") from error
        try:
            page = response.json()
            # An unknown term is a 404 with an empty list of edges; a wrong address has no such list.
            if response.is_success or response.status_code == 404:
                return list(map(_edge, page["edges"])), page.get("view", {}).get("nextPage")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            if response.is_success:
                raise self._failure("its answer is not a page of edges") from error
        raise self._failure(f"it answered {response.status_code}")

    def _failure(self, cause: str) -> DownloadError:
        return DownloadError(f"Cannot query ConceptNet at {self._url}: {cause}. {offline_route()}")


def _edge(entry: dict[str, Any]) -> Edge | None:
    return english_edge(entry["rel"]["@id"], entry["start"]["@id"], entry["end"]["@id"], entry.get("weight"))
