"""The audit's label check against a cross-validated probe, on ready vectors with some labels made wrong.

With k wrong labels, the figure is their share among the first k that each lists. A shorter list counts against ours.
"""

import csv
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

from benchmarks.harness import Result, Settings
from embedstore.core import unit
from pcbm.audit.cases import cases_of, choose_sample
from pcbm.audit.labels import find_label_issues
from pcbm.core.tasks import Task

ITEMS = 3000
FILES = (
    "vectors/cifar10-resnet18",
    "vectors/cifar100-clip-rn50",
    "vectors/waterbirds-resnet18",
    "suite/pacs-resnet18",
    "suite/utkface-clip-b32",
    "suite/ham10000-clip-b32",
)


def drawn(data: Path, name: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Vectors and class numbers. A seed draws the same items from both files of one of the suite's pools."""
    with np.load(data / f"{name}.npz") as file:
        ids, vectors, labels = file["id"], file["vectors"], file.get("label")
    if labels is None:
        with (data / f"{name.partition('-')[0]}.csv").open() as table:
            label_of = {row["id"]: row["label"] for row in csv.DictReader(table)}
        labels = np.array([label_of[id] for id in ids])
    rows = np.random.default_rng(seed).permutation(np.argsort(ids))[:ITEMS]
    return vectors[rows].astype(np.float32), np.unique(labels[rows], return_inverse=True)[1]


def at_random(vectors: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    generator, count = np.random.default_rng(seed), classes.max() + 1
    return (classes + (generator.random(len(classes)) < 0.05) * generator.integers(1, count, len(classes))) % count


def to_the_nearest(vectors: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    means = np.array([vectors[classes == one].mean(axis=0) for one in range(classes.max() + 1)])
    means = unit(means - means.mean(axis=0))
    nearest = (means @ means.T - 3 * np.eye(len(means))).argmax(axis=1)
    return np.where(np.random.default_rng(seed).random(len(classes)) < 0.1, nearest[classes], classes)


def task_of(given: np.ndarray) -> tuple[Task, np.ndarray]:
    return Task.of([f"{one:03}" for one in range(given.max() + 1)]), np.eye(given.max() + 1, dtype=bool)[given]


def ours(
    vectors: np.ndarray, given: np.ndarray, wrong: np.ndarray, view: tuple[np.ndarray, np.ndarray] | None
) -> float:
    (task, truth), rows = task_of(given), np.arange(len(given))
    issues = find_label_issues(task, rows, truth, rows, vectors, other_view=view)
    return wrong[[int(issue.id) for issue in issues[: wrong.sum()]]].sum() / wrong.sum()


def probe(vectors: np.ndarray, given: np.ndarray, wrong: np.ndarray) -> float:
    beliefs = cross_val_predict(
        LogisticRegression(C=0.002, max_iter=200), scale(vectors), given, method="predict_proba"
    )
    return wrong[np.argsort(beliefs[np.arange(len(given)), given])[: wrong.sum()]].mean()


def learnt(data: Path, seed: int) -> list[float]:
    """A hidden layer that has learnt every label stands for a fine-tuned network."""
    (vectors, classes), clip = drawn(data, "suite/pacs-resnet18", seed), drawn(data, "suite/pacs-clip-b32", seed)[0]
    vectors, given, everyone = scale(vectors), at_random(vectors, classes, seed + 1000), np.ones(len(classes), bool)
    network = MLPClassifier((256, 64), max_iter=60, random_state=seed).fit(vectors, given)
    logits = np.log(network.predict_proba(vectors) + 1e-30)
    for weights, bias in zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True):
        vectors = np.maximum(vectors @ weights + bias, 0)
    cases = cases_of(*task_of(given), logits, everyone, np.arange(len(given)))
    third = choose_sample(cases, everyone, len(given) // 3, seed)
    return [ours(vectors, given, given != classes, view) for view in (None, (third, clip[third]), (everyone, clip))]


def run(settings: Settings) -> Iterator[Result]:
    warnings.simplefilter("ignore")
    seeds = range(3 if settings.full else 1)
    for name in FILES:
        for noise, words in ((at_random, "5% at random"), (to_the_nearest, "10% to the nearest class")):
            scores = []
            for seed in seeds:
                vectors, classes = drawn(settings.data, name, seed)
                given = noise(vectors, classes, seed + 1000)
                scores.append([ours(vectors, given, given != classes, None), probe(vectors, given, given != classes)])
            own, peer = np.mean(scores, axis=0)
            yield Result(f"{Path(name).name}, {words}", f"a probe: {peer:.3f}", f"{own:.3f}", "above it", own > peer)
    measured = ", ".join(f"{one:.2f}" for one in np.mean([learnt(settings.data, seed) for seed in seeds], axis=0))
    yield Result("Labels that the model has learnt; none, a third and all described", "-", measured, "-", None)
