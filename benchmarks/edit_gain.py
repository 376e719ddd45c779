"""What the default edit gains on VOC's six shifted scenarios with a person, over many seeds and several banks."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.editing import CONFIRMATION, DEVELOPMENT
from benchmarks.harness import Result, Settings
from embedstore import ConceptBank, Store
from pcbm.editing import DEFAULT_METHOD
from pcbm.paper.scenarios import Average, Run
from pcbm.paper.scenarios.workflow import editing_table

METHODS = (DEFAULT_METHOD, "neutralize", "prune", "retrained")
SEEDS = range(100, 110)  # none of which the edit was developed on


def banks(store: Store, settings: Settings) -> Iterator[tuple[str, list[ConceptBank]]]:
    """Each scenario adds a CAV of "person" to these, and drops its own classes."""
    words = (settings.data / "concepts" / "cifar10.txt").read_text().splitlines()
    neighbours = store.concepts.from_text([word for word in words if word != "person"], save=False)
    yield "ConceptNet neighbours of CIFAR-10's classes", [neighbours]
    labels = store.concepts.from_labels(save=False)
    yield "CAVs of VOC's other labels", [labels.select(name for name in labels.names if name != "person")]
    vocabulary = store.concepts.from_vocabulary(save=False)
    yield (
        "every eighth word of the built-in vocabulary",
        [vocabulary.select(n for n in vocabulary.names[::8] if n != "person")],
    )


def describe(title: str, runs: list[Run]) -> Result:
    """The error is over seeds, each averaged over the scenarios. Every seed is scored on the same test photos."""

    def by_seed(method: str) -> np.ndarray:
        seeds = sorted({run.seed for run in runs})
        return np.array([np.mean([r.balanced for r in runs if (r.method, r.seed) == (method, s)]) for s in seeds])

    gains = {method: Average.of(100 * (by_seed(method) - by_seed("unedited"))) for method in METHODS}
    cells = {method: f"{gain.mean:+.1f} ± {gain.error:.1f}" for method, gain in gains.items()}
    ranks = [run.suspect_rank for run in runs if run.method == "unedited"]
    return Result(
        f"Default edit, with {title}",
        f"unedited {by_seed('unedited').mean():.3f}; " + ", ".join(f"{one} {cells[one]}" for one in METHODS[1:]),
        f"{cells[DEFAULT_METHOD]} points; person among the first three suspects in "
        f"{sum(rank in (1, 2, 3) for rank in ranks)} of {len(ranks)} runs",
        "-",
        None,
    )


def run(settings: Settings) -> Iterator[Result]:
    store, seeds = Store(settings.scratch / "store"), SEEDS if settings.full else SEEDS[:2]
    store.ingest(settings.data / "vectors" / "voc2007-resnet18.parquet", backbone="timm:resnet18.a1_in1k")
    for (title, chosen), positive in product(banks(store, settings), (False, True)):
        table = editing_table(
            store,
            DEVELOPMENT + CONFIRMATION,
            {"positive": positive},
            banks=chosen,
            seeds=len(seeds),
            seed=seeds[0],
            methods=METHODS,
        )
        yield describe(f"{title}, {'positive' if positive else 'unconstrained'} weights", table.runs)
