"""The trade-off between score and sparsity, beside the probe and random directions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Unpack

import numpy as np

from embedstore.concepts import random_bank
from embedstore.core import ConceptBank
from embedstore.errors import InputError
from embedstore.feedback import note, track
from pcbm.concepts.banks import bank_and_dataset
from pcbm.concepts.evidence import sample_items
from pcbm.concepts.separation import Spread
from pcbm.concepts.stability import resampled
from pcbm.core.bottleneck import Bottleneck, Rule
from pcbm.core.brief import brief
from pcbm.core.options import part, with_defaults
from pcbm.model.estimator import PCBM
from pcbm.model.fitting import Rows, fit_probe, inputs, paper
from pcbm.model.fitting.convergence import checked
from pcbm.model.saving import bank_of
from pcbm.solvers import elastic_net_path, max_penalty
from pcbm.stats import metrics
from pcbm.subjects.data import HELD_VALUES, model_dataset, training_sample
from pcbm.subjects.screening import screen
from pcbm.subjects.seen import Exposure
from pcbm.subjects.targets import Targets
from pcbm.training.options import FitOptions, PathOptions, SweepOptions

if TYPE_CHECKING:
    from embedstore import StoreLike

_SMALLEST_SHARE = 1e-3  # of the penalty that leaves no weight
_TOL = 1e-4


@dataclass(frozen=True)
class Point:
    """One penalty, over the seeds."""

    lam: float  # the paper's λ
    lam_raw: float
    score: Spread
    nonzero: Spread  # weights in all
    nec: Spread
    weight_sum: Spread  # of absolute values


def default_penalties(rows: Rows, rule: Rule, steps: int) -> np.ndarray:
    """From just under the penalty that leaves no weight, down to a thousandth of it."""
    scaled = rows.scaled(*rows.scaling(rule.standardize))
    targets = rows.task.by_row(rows.targets)
    largest = max_penalty(scaled.features, targets, loss=rows.task.loss, l1_ratio=rule.l1_ratio)
    return max(largest, 1e-12) * np.geomspace(0.8, _SMALLEST_SHARE, steps)


def path(rows: Rows, concepts: tuple[str, ...], rule: Rule, penalties: Sequence[float]) -> Iterator[Bottleneck]:
    """A model for each of the descending penalties, each started from the last. The paper's SGD starts afresh."""
    task, (mean, scale) = rows.task, rows.scaling(rule.standardize)
    scaled = rows.scaled(mean, scale)
    layers: Iterator[tuple[np.ndarray, np.ndarray]]
    if rule.recipe == "paper":
        layers = (paper.fit_sgd(scaled, replace(rule, penalty=penalty)) for penalty in penalties)
    else:
        fits = elastic_net_path(
            scaled.features, l1_ratio=rule.l1_ratio, penalties=penalties, tol=_TOL, **scaled.problem()
        )
        fits = (checked(fit, f"the weights at the penalty {fit.penalty:.3g}", "That point may be off.") for fit in fits)
        layers = ((fit.weights, fit.bias) for fit in fits)
    for penalty, layer in zip(penalties, layers, strict=True):
        yield Bottleneck(task, concepts, mean, scale, *layer, replace(rule, nec=None, penalty=penalty))


def point(models: Sequence[Bottleneck], features: Sequence[np.ndarray], truth: np.ndarray) -> Point:
    """Score one penalty's models, one a seed, each on its own features of the same items."""
    task, penalty = models[0].task, float(models[0].rule.penalty or 0)
    scores = [metrics.score(task, truth, one.logits(values)) for one, values in zip(models, features, strict=True)]
    return Point(
        lam=penalty / task.penalty(1, len(models[0].concepts)),
        lam_raw=penalty,
        score=Spread.of(scores),
        nonzero=Spread.of([int(np.count_nonzero(one.weights)) for one in models]),
        nec=Spread.of([one.nec for one in models]),
        weight_sum=Spread.of([float(np.abs(one.weights).sum()) for one in models]),
    )


@brief
@dataclass(frozen=True)
class Sweep:
    """Test scores along a path of penalties. The points run from the sparsest to the densest."""

    dataset: str
    bank: str
    metric: str
    seeds: int
    test_items: int
    points: list[Point]
    random: list[Point]  # at the same penalties
    probe: Spread


def sweep(
    store: "StoreLike",
    *,
    probe: float | None = None,
    random: bool = True,
    **given: Unpack[SweepOptions],
) -> Sweep:
    """One path over the paper's λ in `lams`, or over `steps` of them. `probe` is its score, if already known.

    The solver is deterministic, so with several `seeds` each fits a bootstrap resample of the training items. Under
    the paper's recipe the seed drives SGD instead. Every seed draws its own random bank, unless `random` is false.
    """
    options = with_defaults(SweepOptions, given)
    lams, steps, seeds, seed = options["lams"], options["steps"], options["seeds"], options["seed"]
    recipe, projection, backbone = options["recipe"], options["projection"], options["backbone"]
    for lam in lams or [1]:
        PCBM(lam=lam, **part(FitOptions, options)).check_settings()
    if min(steps, seeds) < 1:
        raise InputError(f"A sweep takes at least one step and one seed, not {steps} and {seeds}.")
    bank, dataset, space = bank_and_dataset(store, options["banks"], options["dataset"], backbone)
    if not store.count(dataset, split="test"):
        raise InputError(f"The dataset {dataset!r} has no test items to score a sweep on. Give it a test split.")
    sample = training_sample(store, dataset, space, seed)
    data = sample.data
    if len(data) < sample.total:
        note(f"The sweep fits a sample of {len(data):,} of the {sample.total:,} training items.")
    head = store.head(space, model=backbone if isinstance(backbone, str) else None)
    targets = Targets.of(data, head, mimic=options["mimic"])
    task, data = targets.task, targets.labelled(data)
    soft = targets.probabilities(data)
    rows = Rows(task, data.vectors, (task.encode(data.labels) if soft is None else soft).astype("f4"), data.vectors)
    rows = inputs.prepare(rows, data, inputs.learnable(data))
    test = targets.labelled(sample_items(store, dataset, space, ["test"], HELD_VALUES // space.dim // 4, seed))
    taught = Exposure(store, dataset, space, (), sample.seen, same_table=True)
    test = screen(taught, "test").kept(test)
    test = test.take(np.flatnonzero(task.encode(test.labels).any(axis=1) | (task.kind == "multilabel")))
    truth, numbers = task.encode(test.labels), [(seed + number) % 2**32 for number in range(seeds)]
    rule = Rule(l1_ratio=options["l1_ratio"], standardize=options["standardize"] and recipe != "paper", recipe=recipe)

    def drawn(number: int) -> Rows:
        return resampled(rows, number) if seeds > 1 and recipe != "paper" else rows

    def projected(on: ConceptBank, source: Rows) -> Rows:
        return replace(source, features=on.project(source.features, projection), vectors=None).training()

    penalties = sorted({task.penalty(lam, len(bank)) for lam in lams}, reverse=True)
    penalties = penalties or default_penalties(projected(bank, rows), rule, steps).tolist()

    def curve(description: str, of_seed: Sequence[ConceptBank]) -> list[Point]:
        paths = (
            path(projected(one, drawn(number)), one.names, replace(rule, seed=number), penalties)
            for number, one in zip(numbers, of_seed, strict=True)
        )
        models = list(track(chain.from_iterable(paths), description, seeds * len(penalties)))
        features = [one.project(test, projection) for one in of_seed]
        return [point(models[step :: len(penalties)], features, truth) for step in range(len(penalties))]

    points = curve("Sweeping the concepts", [bank] * seeds)
    chance = []
    if random:
        chance = curve("Sweeping random directions", [random_bank(space, len(bank), number) for number in numbers])
    probes = (metrics.score(task, truth, fit_probe(drawn(number), number).logits(test.vectors)) for number in numbers)
    spread = Spread.of(list(probes) if probe is None else [probe])
    return Sweep(dataset, bank.name, task.metric, seeds, len(test), points, chance, spread)


def sweep_model(
    store: "StoreLike",
    model: PCBM,
    *,
    seed: int | None = None,
    probe: float | None = None,
    **penalties: Unpack[PathOptions],
) -> Sweep:
    """A sweep with the model's bank, data and settings. It knows nothing of edits, or of a residual."""
    dataset, space = model_dataset(store, model)
    return sweep(
        store,
        banks=[bank_of(model)],
        dataset=dataset,
        backbone=space,
        seed=model.seed if seed is None else seed,
        l1_ratio=model.l1_ratio,
        standardize=model.standardize,
        projection=model.projection,
        recipe=model.recipe,
        mimic=model.lineage_.mimic,
        probe=probe,
        **penalties,
    )
