"""ConceptNet through its web API, which is slow and often down: every answer is cached."""

import hashlib
import json
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

import httpx
from tenacity import Retrying, retry_if_exception_type, retry_if_result, stop_after_attempt, wait_exponential

from embedstore.concepts.conceptnet.edges import RELATIONS, Edge, english_edge, offline_route
from embedstore.errors import quoted
from embedstore.feedback import warn
from embedstore.io.downloads import DownloadError, cache_folder
from embedstore.io.drafts import drafting

__all__ = ["API_URL", "ApiGraph"]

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
