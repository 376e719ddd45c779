"""The part of ConceptNet that describes things, whatever it is read from."""

import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

from embedstore.spelling import option

__all__ = ["DUMP_URL", "RELATIONS", "Edge", "Graph", "english_edge", "offline_route"]

RELATIONS = ("HasA", "PartOf", "MadeOf", "HasProperty", "IsA")
DUMP_URL = "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz"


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
