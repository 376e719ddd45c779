"""What the positive fit costs in accuracy, and what it gains in sense, with the built-in vocabulary.

Every model has five weights a class. Those scored for accuracy have no concept that names a label. A seed draws the
validation folds and the random directions. Test items choose nothing.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Result, Settings
from embedstore import ConceptBank, Store
from embedstore.concepts import label_concepts, label_words
from embedstore.core import Embeddings
from pcbm import PCBM
from pcbm.model.fitting import fit_probe
from pcbm.stats import metrics
from pcbm.training.controls import random_control

CLIP, RESNET = "open_clip:RN50-quickgelu/openai", "timm:resnet18.a1_in1k"
FITS = {"positive": True, "unconstrained": False}
MOST_POINTS_UNDER = {"cifar10": 4, "cifar100": 12}
NAMED = 3  # the largest contributions to a decision


def load(store: Store, settings: Settings, file: str, backbone: str) -> tuple[Embeddings, Embeddings, ConceptBank]:
    """The training items, the test items and the vocabulary."""
    name = file.partition(".")[0]
    store.ingest(settings.data / "vectors" / file, backbone=backbone, dataset=name)
    train, test = (store.embeddings(name, split=split) for split in ("train", "test"))
    return train, test, store.concepts.from_vocabulary(dataset=name, save=False)


def without(bank: ConceptBank, labels: list[str]) -> ConceptBank:
    named = set(label_concepts(bank, labels))
    return bank.select(name for name in bank.names if name not in named)


def under_the_probe(name: str, train: Embeddings, test: Embeddings, bank: ConceptBank, seeds: int) -> Iterator[Result]:
    bank, scores = without(bank, train.classes), {fit: [] for fit in [*FITS, "probe"]}
    for seed in range(seeds):
        for fit, positive in FITS.items():
            model = PCBM(bank, nec=5, positive=positive, seed=seed).fit(train)
            scores[fit].append(model.score(test))
        logits = fit_probe(model.rows(), seed).logits(test.vectors)
        scores["probe"].append(metrics.score(model.task_, model.task_.encode(test.labels), logits))
    probe, most = np.mean(scores["probe"]), MOST_POINTS_UNDER[name]
    for fit in FITS:
        points = 100 * (probe - np.mean(scores[fit]))
        measured = f"{points:.1f} points under ({np.mean(scores[fit]):.3f} against {probe:.3f}, {seeds} seeds)"
        yield Result(f"{name}, CLIP RN50, {fit}", "Linear probe", measured, f"≤ {most} points", bool(points <= most))


def against_random(train: Embeddings, test: Embeddings, bank: ConceptBank, seeds: int) -> Iterator[Result]:
    bank = without(bank, train.classes)
    for fit, positive in FITS.items():
        figures = []
        for seed in range(seeds):
            model = PCBM(bank, nec=5, positive=positive, seed=seed).fit(train)
            task, truth = model.task_, model.task_.encode(test.labels)
            ours, theirs = model.logits(test), random_control(model).fit(train).logits(test)
            gain = metrics.difference(task, truth, ours, theirs)
            figures.append([metrics.score(task, truth, ours), metrics.score(task, truth, theirs), gain.low, gain.high])
        score, random, low, high = np.mean(figures, axis=0)
        interval = f"{100 * low:+.1f} to {100 * high:+.1f}"
        measured = f"mean AP {score:.3f} against {random:.3f} (95% interval {interval} points, {seeds} seeds)"
        yield Result(f"VOC, ResNet-18, {fit}", "Random directions", measured, "Interval above 0", bool(low > 0))


def in_the_picture(model: PCBM, items: Embeddings, label: str, meanings: dict[str, str]) -> Iterator[bool]:
    """For each concept that is named for deciding on `label`, and that labels can check: whether it is there."""
    decided = items.take(model.predict(items)[:, model.task_.index(label)] > 0)
    for labels, explanation in zip(decided.labels, model.explain(decided, label) if len(decided) else [], strict=True):
        reasons = [concept for concept, part in explanation.contributions.items() if part > 0][:NAMED]
        yield from (meanings[concept] in labels for concept in reasons if concept in meanings)


def sense(train: Embeddings, tests: dict[str, Embeddings], bank: ConceptBank, seeds: int) -> Iterator[Result]:
    """The words for labels stay in the bank here, since they are all that labels can check. Models learn on VOC."""
    hits = {(name, fit): [] for name in tests for fit in FITS}
    for seed in range(seeds):
        for fit, positive in FITS.items():
            model = PCBM(bank, nec=5, positive=positive, seed=seed).fit(train)
            for name, items in tests.items():
                meanings = {word: label for label in items.classes for word in label_words(label, "image")}
                for label in model.task_.classes:
                    hits[name, fit] += in_the_picture(model, items, label, meanings)
    for name in tests:
        ours, theirs = (f"{np.mean(hits[name, fit]):.0%} of {len(hits[name, fit]) // seeds}" for fit in FITS)
        case = f"Named concepts that are in the picture, {name}"
        yield Result(case, "Unconstrained fit", f"{ours} against {theirs} ({seeds} seeds)", "-", None)


def run(settings: Settings) -> Iterator[Result]:
    store, seeds = Store(settings.scratch / "store"), 3 if settings.full else 1
    for name in MOST_POINTS_UNDER:
        yield from under_the_probe(name, *load(store, settings, f"{name}-clip-rn50.npz", CLIP), seeds)
    yield from against_random(*load(store, settings, "voc2007-resnet18.parquet", RESNET), seeds)
    train, test, bank = load(store, settings, "voc2007-clip-rn50.npz", CLIP)
    store.ingest(settings.data / "coco", backbone=CLIP, dataset="coco")
    yield from sense(train, {"VOC": test, "COCO": store.embeddings("coco")}, bank, seeds)
