"""`embedstore serve` in a process of its own: what HTTP adds to a search, many clients, and searches during ingests."""

import itertools
import re
import secrets
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks._synthetic import Gaussians, item_id
from benchmarks.harness import Result, Settings, timed
from embedstore import ConceptBank, EmbedstoreError, Store
from embedstore.client import Client
from embedstore.core.records import Hit

K = 10
CLIENTS = 20
ADDED_ROWS = 1_000  # by each ingest
TOKEN = secrets.token_hex()


def run(settings: Settings) -> Iterator[Result]:
    rows, seconds = (100_000, 30) if settings.full else (20_000, 5)
    gaussians, store = Gaussians.fit(settings.data), Store(settings.scratch / "store")
    store.ingest(gaussians.source(rows))
    directions = gaussians.means - gaussians.means.mean(axis=0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    bank = ConceptBank("classes", tuple(gaussians.classes), directions, np.zeros(len(directions)), store.space())
    store.concepts.save(bank)
    vectors = gaussians.vectors(rows)
    with served(store.path, settings.scratch / "server.log") as url:
        yield latency(url, bank, vectors, settings.full)
        yield throughput(url, bank, seconds / 10, settings.full)
        growth = Growth(store, gaussians, vectors @ directions.T, directions)
        for added in (10, ADDED_ROWS):
            yield during_ingests(url, growth, bank, added, seconds / 10, settings.full)
        yield load(url, growth, bank, seconds)


@contextmanager
def served(store: str, log: Path) -> Iterator[str]:
    command = [sys.executable, "-c", "from embedstore.cli import app; app()", "serve", "--store", store, "--port", "0"]
    with log.open("w") as output:
        process = subprocess.Popen([*command, "--token", TOKEN], stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not (found := re.search(r"(http://\S+) ", log.read_text())):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start: {log.read_text()}")
            time.sleep(0.1)
        yield found[1]
    finally:
        process.terminate()
        process.wait()


def latency(url: str, bank: ConceptBank, vectors: np.ndarray, judged: bool) -> Result:
    concepts = itertools.cycle(bank.names)

    def bare(concept: str) -> np.ndarray:
        scores = vectors @ bank.vectors[bank.index(concept)]
        top = np.argpartition(scores, -K)[-K:]
        return top[np.argsort(-scores[top])]

    def median(search: Callable[[str], object]) -> float:
        time.sleep(0.3)  # lets the other process's BLAS threads stop spinning
        return timed(lambda: search(next(concepts)), repeats=40)[0]

    with Client(url, TOKEN) as client:

        def over_http(concept: str) -> list[Hit]:
            return client.search(concept=concept, k=K)

        same = all([hit.id for hit in over_http(name)] == list(map(item_id, bare(name))) for name in bank.names)
        rounds = [(median(over_http), median(bare)) for _ in range(5)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return Result(
        f"Warm concept search over HTTP, {len(vectors):,} × {vectors.shape[1]}",
        "NumPy product and top-k",
        f"{ours / theirs:.2f}× the time ({ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms), "
        + ("the same hits" if same else "OTHER hits"),
        "at most 2× at 100,000",
        same and ours <= 2 * theirs if judged else None,
    )


def search_times(client: Client, bank: ConceptBank, seconds: float) -> list[float]:
    times, end, concepts = [], time.monotonic() + seconds, itertools.cycle(bank.names)
    while time.monotonic() < end:
        times.append(timed(lambda: client.search(concept=next(concepts), k=K))[0])
    return times


def throughput(url: str, bank: ConceptBank, seconds: float, judged: bool) -> Result:
    def rate(clients: list[Client]) -> float:
        with ThreadPoolExecutor(len(clients)) as pool:
            took, times = timed(lambda: list(pool.map(lambda client: search_times(client, bank, seconds), clients)))
        return sum(map(len, times)) / took

    with ExitStack() as stack:
        clients = [stack.enter_context(Client(url, TOKEN)) for _ in range(CLIENTS)]
        rounds = [(rate(clients), rate(clients[:1])) for _ in range(3)]
    many, one = map(statistics.median, zip(*rounds, strict=True))
    return Result(
        f"Searches a second with {CLIENTS} clients",
        "one client",
        f"{many / one:.1f}× ({many:.0f} against {one:.0f})",
        "at least 4× at 100,000",
        many >= 4 * one if judged else None,
    )


def during_ingests(url: str, growth: "Growth", bank: ConceptBank, added: int, seconds: float, judged: bool) -> Result:
    idle: list[float] = []
    busy: list[float] = []
    first = growth.finished
    with Client(url, TOKEN) as client, ThreadPoolExecutor(1) as pool:
        for _ in range(3):
            idle += search_times(client, bank, seconds / 2)
            searching = pool.submit(search_times, client, bank, seconds)
            while not searching.done():
                growth.add(added)
            busy += searching.result()
    usual, middle, slow = np.median(idle), *np.percentile(busy, [50, 95])
    return Result(
        f"A search during {growth.finished - first} ingests of {added:,} items into its dataset, one after another",
        "an idle search",
        f"{middle / usual:.1f}× the time at the median ({middle * 1e3:.0f} ms against {usual * 1e3:.0f} ms), "
        f"{slow / np.percentile(idle, 95):.1f}× at the 95th percentile",
        "at most 3× at 100,000",
        bool(middle <= 3 * usual) if judged else None,
    )


class Growth:
    """Ingests into the served dataset from this process, and keeps NumPy's scores for each of its versions."""

    def __init__(self, store: Store, gaussians: Gaussians, scores: np.ndarray, directions: np.ndarray) -> None:
        self._store, self._gaussians, self._directions = store, gaussians, directions
        self._coming = iter(gaussians.source(10**8, start=len(scores)).items)
        self.scores = scores  # rows × concepts
        self.sizes = [len(scores)]  # of each version, from when its ingest starts
        self.finished = 0  # the newest version whose ingest has returned

    def add(self, count: int = ADDED_ROWS) -> None:
        source = replace(self._gaussians.source(0), items=list(itertools.islice(self._coming, count)), size=count)
        # Ever longer vectors take the top places, so that an answer from an old version cannot pass for a new one.
        scale = np.float32(1 + len(self.sizes) / 2)
        items = [replace(item, vector=item.vector * scale) for item in source.items]
        self.scores = np.concatenate([self.scores, np.stack([item.vector for item in items]) @ self._directions.T])
        self.sizes.append(len(self.scores))
        self._store.ingest(replace(source, items=items))
        self.finished += 1

    def is_right(self, answer: "Answer") -> bool:
        """Whether it is the top of a version that was current at some moment of the request."""
        rows, found = [int(hit.id) for hit in answer.hits], [hit.score for hit in answer.hits]
        for size in self.sizes[answer.oldest : answer.newest + 1]:
            scores = self.scores[:size, answer.concept]
            top = np.sort(np.partition(scores, -K)[-K:])[::-1]
            whole = len(set(rows)) == K and max(rows) < size
            if whole and np.allclose(found, top, rtol=1e-4) and np.allclose(found, scores[rows], rtol=1e-4):
                return True
        return False


@dataclass(frozen=True)
class Answer:
    concept: int
    hits: list[Hit]
    oldest: int
    newest: int
    seconds: float


def load(url: str, growth: Growth, bank: ConceptBank, seconds: int) -> Result:
    answers: list[Answer] = []
    errors: list[EmbedstoreError] = []
    end = time.monotonic() + seconds

    def ask(concept: int) -> None:
        with Client(url, TOKEN) as client:
            while (start := time.monotonic()) < end:
                concept, oldest = (concept + 1) % len(bank), growth.finished
                try:
                    hits = client.search(concept=bank.names[concept], k=K)
                    answers.append(Answer(concept, hits, oldest, len(growth.sizes) - 1, time.monotonic() - start))
                except EmbedstoreError as error:
                    errors.append(error)

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = pool.map(ask, range(CLIENTS))
        while time.monotonic() < end:
            growth.add()
        list(clients)
    for error in errors[:3]:
        print(error, file=sys.stderr)
    wrong = sum(not growth.is_right(answer) for answer in answers)
    middle, slow = np.percentile([answer.seconds * 1e3 for answer in answers] or [np.nan], [50, 99])
    return Result(
        f"{CLIENTS} clients for {seconds} s, while another process ingests into their dataset",
        "NumPy on each version",
        f"{len(errors)} errors and {wrong} wrong in {len(answers):,} answers, over {growth.finished} ingests "
        f"(median {middle:.0f} ms, 99th percentile {slow:.0f} ms)",
        "no error and no wrong answer",
        bool(answers) and not errors and not wrong,
    )
