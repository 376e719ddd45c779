"""The gap statistic against the least that it must do: load the vectors and project them."""

import warnings
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Result, Settings, timed
from embedstore import Store
from pcbm.concepts.gap import gap


def run(settings: Settings) -> Iterator[Result]:
    store, repeats = Store(settings.scratch / "store"), 31 if settings.full else 15
    store.ingest(settings.data / "vectors/cifar100-resnet18.npz", backbone="timm:resnet18.a1_in1k")
    with warnings.catch_warnings(action="ignore"):
        bank = store.concepts.from_labels()
    cases = (lambda: bank.project(store.embeddings())), (lambda: gap(store, banks=[bank], cards=False, control=False))
    result = cases[1]()
    # By turns, so that a slow moment of the machine hits both.
    peer, ours = np.median([[timed(case)[0] for case in cases] for _ in range(repeats)], axis=0).tolist()
    whole, _ = timed(lambda: gap(store, banks=[bank]))
    measured = f"{ours / peer:.2f}× the time ({ours:.3g} s against {peer:.3g} s)"
    met = ours <= 2 * peer and len(result.concepts) == 100
    yield Result("Gap of CIFAR-100's 100 labels, warm", "load and project", measured, "at most 2× the time", met)
    yield Result("The same, with report cards and the random control", "none", f"{whole:.3g} s", "none", None)
