"""The solvers against SGDClassifier, saga and glmnet, everything on one thread.

Concept features are CIFAR's ResNet-18 vectors projected on random unit-length rows of that network's ImageNet head.
Our times include all set-up but not the one-off compilation. Objectives are recomputed here, alike for both sides.
"""

import shutil
import subprocess
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, SGDClassifier
from threadpoolctl import threadpool_limits

from benchmarks.harness import Result, Settings, speedup, timed
from pcbm.solvers import Fit, elastic_net_path, fit_elastic_net, max_penalty

PAPER_LAMBDA = 2
L1_RATIO = 0.99
CONCEPTS = {10: 170, 100: 300}
QUICK_ROWS = {10: 4000, 100: 1200}
PATH_DEPTH = {10: 1e-3, 100: 1e-2}  # the last penalty over the first; both paths end near the best accuracy
SAGA_PATIENCE = {10: 200, 100: 38}  # saga is stopped at about this many times our time
GLMNET_SECONDS = 90
SAME_OBJECTIVE = 1e-5  # relative


@dataclass(frozen=True)
class Case:
    vectors: np.ndarray
    features: np.ndarray
    labels: np.ndarray
    targets: np.ndarray
    test_features: np.ndarray
    test_labels: np.ndarray

    def __str__(self) -> str:
        return f"{len(self.features):,} × {self.features.shape[1]}, {self.targets.shape[1]} classes"

    @property
    def penalty(self) -> float:
        return PAPER_LAMBDA / (self.features.shape[1] * self.targets.shape[1])

    def fit(self, **options: float) -> Fit:
        return fit_elastic_net(self.features, self.targets, loss="softmax", penalty=self.penalty, **options)

    def accuracy(self, weights: np.ndarray, bias: np.ndarray) -> float:
        return float(np.mean((self.test_features @ weights.T + bias).argmax(axis=1) == self.test_labels))


def load_case(settings: Settings, classes: int) -> Case:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    head = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))["fc.weight"]
    generator = np.random.default_rng(0)
    concepts = head[generator.choice(len(head), CONCEPTS[classes], replace=False)]
    concepts /= np.linalg.norm(concepts, axis=1, keepdims=True)
    table = np.load(settings.data / "vectors" / f"cifar{classes}-resnet18.npz")
    vectors, labels = table["vectors"].astype(np.float32), np.unique(table["label"], return_inverse=True)[1]
    train, test = np.flatnonzero(table["split"] == "train"), np.flatnonzero(table["split"] == "test")
    if not settings.full:
        train = generator.choice(train, QUICK_ROWS[classes], replace=False)
    features, targets = vectors @ concepts.T, np.eye(classes, dtype=np.float32)[labels]
    return Case(vectors[train], features[train], labels[train], targets[train], features[test], labels[test])


def objective(
    logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, penalty: float, l1_ratio: float = L1_RATIO
) -> float:
    logits, weights = logits.astype(np.float64), weights.astype(np.float64)
    loss = np.mean(logsumexp(logits, axis=1) - logits[np.arange(len(labels)), labels])
    return float(loss + penalty * (l1_ratio * np.abs(weights).sum() + (1 - l1_ratio) / 2 * np.square(weights).sum()))


def match_objective(
    solve: Callable[[float], list[Fit]], features: np.ndarray, labels: np.ndarray, theirs: list[float], repeats: int
) -> tuple[float, float]:
    """Our time, at the default tolerance or tighter, to match every objective in `theirs`; and our worst excess."""
    for tol in (1e-5, 1e-6, 1e-7):
        seconds, fits = timed(lambda: solve(tol), repeats)  # noqa: B023
        ours = [objective(features @ fit.weights.T + fit.bias, labels, fit.weights, fit.penalty) for fit in fits]
        excess = max(mine / other - 1 for mine, other in zip(ours, theirs, strict=False))
        if excess <= SAME_OBJECTIVE:
            break
    return seconds, excess


def against_sgd(case: Case) -> Result:
    ours, fit = timed(case.fit, 3)
    peer = SGDClassifier(
        loss="log_loss", penalty="elasticnet", l1_ratio=L1_RATIO, alpha=case.penalty, max_iter=10000, random_state=0
    )
    theirs, _ = timed(lambda: peer.fit(case.features, case.labels))
    points = 100 * (case.accuracy(fit.weights, fit.bias) - case.accuracy(peer.coef_, peer.intercept_))
    measured = f"{speedup(ours, theirs)}, accuracy {points:+.1f} points"
    met = theirs / ours >= 20 and points >= -0.5
    return Result(f"One fit, {case}", "SGDClassifier", measured, "≥ 20×, accuracy ≥ -0.5 points", met)


def against_saga(case: Case) -> Result:
    strength = 1 / (case.penalty * len(case.labels))
    peer = LogisticRegression(solver="saga", C=strength, l1_ratio=L1_RATIO, max_iter=2, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        epoch = timed(lambda: peer.fit(case.features, case.labels))[0] / 2
        peer.max_iter = int(np.ceil(SAGA_PATIENCE[case.targets.shape[1]] * timed(case.fit)[0] / epoch))
        theirs, _ = timed(lambda: peer.fit(case.features, case.labels))
    reached = objective(peer.decision_function(case.features), case.labels, peer.coef_, case.penalty)
    ours, excess = match_objective(lambda tol: [case.fit(tol=tol)], case.features, case.labels, [reached], 3)
    measured = f"{speedup(ours, theirs)}, objective {excess:+.1e} relative to saga's"
    if peer.n_iter_[0] >= peer.max_iter:
        measured = f"at least {measured}; saga was stopped after {peer.max_iter} epochs"
    met = theirs / ours >= 30 and excess <= SAME_OBJECTIVE
    return Result(f"One fit, {case}", "saga", measured, "≥ 30× at equal objective", met)


def against_glmnet(case: Case, scratch: Path) -> Result:
    name, target = f"30-step path, {case}", "≥ 2.5× at equal objective"
    probe = ["Rscript", "-e", "library(glmnet)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        return Result(name, "glmnet", "skipped: R's glmnet is not installed", target, None)
    features, classes = (case.features - case.features.mean(axis=0)) / case.features.std(axis=0), case.targets.shape[1]
    penalties = max_penalty(features, case.targets, loss="softmax") * np.geomspace(1, PATH_DEPTH[classes], 30)
    for file, array in (("features", features), ("labels", case.labels), ("penalties", penalties)):
        array.astype(np.float64).tofile(scratch / file)

    def solve(tol: float) -> list[Fit]:
        return list(elastic_net_path(features, case.targets, loss="softmax", penalties=penalties, tol=tol))

    command = ["Rscript", str(Path(__file__).with_name("_glmnet.R")), str(scratch)]
    start_up, _ = timed(lambda: subprocess.run(probe, capture_output=True))
    try:
        theirs = float(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=GLMNET_SECONDS).stdout)
    except subprocess.TimeoutExpired:
        ours, theirs = timed(lambda: solve(1e-7))[0], GLMNET_SECONDS - 2 * start_up
        measured = f"at least {speedup(ours, theirs)} at tol=1e-7; glmnet was stopped, so objectives are not compared"
        return Result(name, "glmnet", measured, target, None)
    path = np.fromfile(scratch / "coefficients").reshape(classes, -1, features.shape[1] + 1).transpose(1, 0, 2)
    reached = [
        objective(features @ step[:, 1:].T + step[:, 0], case.labels, step[:, 1:], penalty)
        for step, penalty in zip(path, penalties, strict=False)
    ]
    ours, excess = match_objective(solve, features, case.labels, reached, 1 if classes > 10 else 3)
    measured = f"{speedup(ours, theirs)}, objective {excess:+.1e} relative to glmnet's at the worst step"
    if len(path) < len(penalties):
        measured = f"at least {measured}; glmnet gave up after {len(path)} steps"
    return Result(name, "glmnet", measured, target, theirs / ours >= 2.5 and excess <= SAME_OBJECTIVE)


def run(settings: Settings) -> Iterator[Result]:
    cases = [load_case(settings, classes) for classes in CONCEPTS]
    cases[0].fit()  # compiles, or loads the compiled loops
    with threadpool_limits(1):
        yield from map(against_sgd, cases)
        yield from map(against_saga, cases)
        yield from (against_glmnet(case, settings.scratch) for case in cases)
