"""ConceptNet through its web API, which is slow and often down: every answer is cached."""

import hashlib
import json
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from embedstore.concepts.conceptnet.edges import OFFLINE_ROUTE, Edge, english_edge
from embedstore.io.downloads import DownloadError, cache_folder
from embedstore.io.drafts import drafting

API_URL = "https://api.conceptnet.io"
TIMEOUT_SECONDS = 20.0
RETRY = Retry(total=4, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False)
_PAGE_SIZE = 1000
_MOST_PAGES = 200


class ApiGraph:
    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")

    def __call__(self, term: str) -> list[Edge]:
        node = f"{self._url}/c/en/{quote(term.replace(' ', '_'), safe='')}"
        cached = cache_folder() / "conceptnet" / "api" / f"{hashlib.sha256(node.encode()).hexdigest()[:24]}.json"
        try:
            return [Edge(*fields) for fields in json.loads(cached.read_bytes())]
        except (FileNotFoundError, ValueError, TypeError):
            edges = [edge for edge in self._fetch(node) if edge.subject == term]
        with drafting(cached) as draft:
            draft.write_text(json.dumps(edges), encoding="utf-8")
        return edges

    def _fetch(self, node: str) -> list[Edge]:
        edges, url = [], f"{node}?offset=0&limit={_PAGE_SIZE}"
        with requests.Session() as session:
            session.mount(self._url, HTTPAdapter(max_retries=RETRY))
            for _ in range(_MOST_PAGES):
                found, following = self._page(session, url)
                edges += found
                if not following:
                    return edges
                url = urljoin(url, following)
                if urlsplit(url).netloc != urlsplit(node).netloc:
                    raise self._failure("its next page is on another host")
        raise self._failure(f"{node} still goes on after {_MOST_PAGES} pages")

    def _page(self, session: requests.Session, url: str) -> tuple[list[Edge], str | None]:
        try:
            response = session.get(url, timeout=TIMEOUT_SECONDS, headers={"Accept": "application/json"})
        except requests.RequestException as error:
            raise self._failure(f"the connection failed or timed out ({type(error).__name__})") from error
        try:
            page = response.json()
            # An unknown term is a 404 with an empty list of edges; a wrong address has no such list.
            if response.ok or response.status_code == 404:
                return list(filter(None, map(_edge, page["edges"]))), page.get("view", {}).get("nextPage")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            if response.ok:
                raise self._failure("its answer is not a page of edges") from error
        raise self._failure(f"it answered {response.status_code}")

    def _failure(self, cause: str) -> DownloadError:
        return DownloadError(f"Cannot query ConceptNet at {self._url}: {cause}. {OFFLINE_ROUTE}")


def _edge(entry: dict[str, Any]) -> Edge | None:
    return english_edge(entry["rel"]["@id"], entry["start"]["@id"], entry["end"]["@id"], entry.get("weight"))
