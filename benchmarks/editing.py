"""Do edits repair a shortcut, does `shortcuts` find it, and is a preview cheap? On VOC's shifted scenarios.

The default edit and the ranking were developed on the first three scenarios, with seeds from 10 up. The other six
confirm them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.harness import Result, Settings, timed
from embedstore import Store
from embedstore.core.bank import ConceptBank
from embedstore.core.records import Embeddings
from pcbm import PCBM
from pcbm.editing import DEFAULT_METHOD, preview
from pcbm.model.fitting import add_residual
from pcbm.paper.scenarios import Run, Scenario, Shift, run_methods, summarise
from pcbm.paper.scenarios.workflow import shifts
from pcbm.shortcuts import rank

OUTDOOR = ("dog", "car", "horse", "bicycle", "motorbike", "bus")
INDOOR = ("diningtable", "sofa", "tvmonitor")
DEVELOPMENT = [Scenario.parse(f"{label}(person)", OUTDOOR) for label in ("horse", "bicycle", "dog")]
CONFIRMATION = [Scenario.parse(f"{label}(person)", OUTDOOR) for label in ("motorbike", "car", "bus")]
CHAIRS = [Scenario.parse(f"{label}(chair)", INDOOR) for label in INDOOR]
UNRELATED = "zigzag"  # editing this out should gain nothing
PREVIEW_ITEMS = 10_000


class Measured:
    def __init__(self) -> None:
        self.plain: list[Run] = []
        self.hybrid: list[Run] = []
        self.control: list[Run] = []
        self.blind: dict[tuple[str, int], bool] = {}  # whether the context is a first suspect without labels

    def add(self, shift: Shift, bank: ConceptBank, seed: int) -> None:
        model = PCBM(bank, seed=seed).fit(shift.train)
        hybrid = model.successor(add_residual(model.bottleneck_, model.rows()))  # what hybrid=True fits
        self.plain += run_methods(
            shift, lambda data: model if data is shift.train else PCBM(bank, seed=seed).fit(data), seed
        )
        self.hybrid += run_methods(shift, lambda _: hybrid, seed, [DEFAULT_METHOD, "neutralize"])
        self.control += run_methods(replace(shift, concept=UNRELATED), lambda _: model, seed, [DEFAULT_METHOD])
        suspects = rank(model, model.rows(), replace(shift.test, labels=[()] * len(shift.test)), shift.label)
        self.blind[shift.name, seed] = shift.concept in [suspect.concept for suspect in suspects[:3]]

    def describe(self, title: str, scenarios: list[Scenario], targets: bool = False) -> Iterator[Result]:
        names = {scenario.name for scenario in scenarios}
        plain, hybrid, control = (
            {row.method: row for row in summarise([run for run in runs if run.scenario in names]) if not row.scenario}
            for runs in (self.plain, self.hybrid, self.control)
        )
        edit, gains = plain[DEFAULT_METHOD], {method: 100 * row.gains["balanced"].mean for method, row in plain.items()}
        others = ", ".join(f"{method} {gain:+.1f}" for method, gain in list(gains.items())[2:])
        end, shifted = edit.scores["balanced"].mean, 100 * edit.gains["shifted"].mean
        yield Result(
            f"Default edit, {title}",
            f"unedited {plain['unedited'].scores['balanced'].mean:.3f}; {others}",
            f"{gains[DEFAULT_METHOD]:+.1f} points to {end:.3f}, {gains[DEFAULT_METHOD] / gains['retrained']:.0%} of "
            f"retraining's gain; shifted class {shifted:+.1f}; editing {UNRELATED!r} instead "
            f"{100 * control[DEFAULT_METHOD].gains['balanced'].mean:+.1f}",
            "≥ +4 points to ≥ 0.765; the shifted class does not lose" if targets else "-",
            gains[DEFAULT_METHOD] >= 4 and end >= 0.765 and shifted >= 0 if targets else None,
        )
        gain, zeroed = (100 * hybrid[method].gains["balanced"].mean for method in (DEFAULT_METHOD, "neutralize"))
        yield Result(
            f"Default edit of a hybrid, {title}",
            f"unedited {hybrid['unedited'].scores['balanced'].mean:.3f}; neutralize {zeroed:+.1f}",
            f"{gain:+.1f} points",
            "a gain" if targets else "-",
            gain > 0 if targets else None,
        )
        ranks = [run.suspect_rank for run in self.plain if run.scenario in names and run.method == "unedited"]
        found, blind = sum(place in (1, 2, 3) for place in ranks), [v for k, v in self.blind.items() if k[0] in names]
        yield Result(
            f"Context among the top three suspects, {title}",
            "-",
            f"{found} of {len(ranks)} runs (first in {ranks.count(1)}); without target labels {sum(blind)}",
            "≥ 14 of 18" if targets else "-",
            18 * found >= 14 * len(ranks) if targets else None,
        )


def preview_cost(store: Store, data: Embeddings) -> Iterator[Result]:
    """VOC's items, twice over: with all their labels, and as five-way and binary tasks."""
    bank = store.concepts.from_vocabulary(save=False)
    tasks = {"multi-label": data}
    for name, classes in (("five classes", OUTDOOR[:5]), ("two classes", OUTDOOR[:2])):
        labels = [tuple(label for label in labels if label in classes) for labels in data.labels]
        tasks[name] = replace(data, labels=labels).take(np.array([len(kept) == 1 for kept in labels]))
    for name, task in tasks.items():
        model = PCBM(bank, nec=5).fit(task.split("train"))
        items, concept = task.take(np.arange(PREVIEW_ITEMS) % len(task)), next(iter(model.weights_["dog"]))
        predicting, _ = timed(partial(model.predict, items), 7)
        costs = {
            method: timed(partial(_preview, model, concept, method, items), 7)[0] / predicting
            for method in ("prune", "prune-normalize", "neutralize")
        }
        yield Result(
            f"Edit and preview on {PREVIEW_ITEMS:,} items, {name}",
            f"one prediction, {1000 * predicting:.0f} ms",
            ", ".join(f"{method} {cost:.1f}×" for method, cost in costs.items()),
            "≤ 10×",
            max(costs.values()) <= 10,
        )


def _preview(model: PCBM, concept: str, method: str, items: Embeddings) -> None:
    preview(model, model.edit(concept, "dog", method), items)


def run(settings: Settings) -> Iterator[Result]:
    store, measured = Store(settings.scratch / "store"), Measured()
    store.ingest(settings.data / "vectors" / "voc2007-resnet18.parquet", backbone="timm:resnet18.a1_in1k")
    scenarios = DEVELOPMENT + CONFIRMATION + (CHAIRS if settings.full else [])
    for drawn in shifts(store, scenarios, range(3 if settings.full else 1)):
        measured.add(*drawn)
    yield from measured.describe("six person scenarios", DEVELOPMENT + CONFIRMATION, targets=settings.full)
    if settings.full:
        yield from measured.describe("the three for development", DEVELOPMENT)
        yield from measured.describe("the three for confirmation", CONFIRMATION)
        yield from measured.describe("three chair scenarios", CHAIRS)
        for scenario in scenarios:
            yield next(measured.describe(scenario.name, [scenario]))
    yield from preview_cost(store, store.embeddings())
