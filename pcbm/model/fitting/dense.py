"""L2-penalised layers on the whole embedding: the probe, and a hybrid's residual."""

from dataclasses import replace

import numpy as np

from embedstore.errors import InputError
from embedstore.feedback import progress
from pcbm.core.bottleneck import Linear
from pcbm.model.fitting.convergence import checked
from pcbm.model.fitting.rows import SEARCH_TOL, Rows, Validation
from pcbm.solvers import TOL, fit_ridge, ridge_path

STRENGTHS = np.logspace(6, -6, 97)  # λ against the summed loss, strongest first
PROBE_TOL = 1e-2  # its accuracy settles long before its objective does
_DECADE = 8
_SMOOTH = 4  # under this many steps from two fits, their mean stands in for the fit between them
_SOLVED = 0.01  # a held-out loss that leaves nothing to gain


def embeddings_of(rows: Rows) -> np.ndarray:
    if rows.vectors is None:
        raise InputError("A hybrid's residual needs embeddings. Give PCBM a bank, and fit it on embeddings.")
    return rows.vectors


def fit_probe(rows: Rows, seed: int = 0) -> Linear:
    """Logistic regression on the embedding: what a linear classifier reaches with no bottleneck.

    Args:
        rows: training rows that have their embeddings.
        seed: fixes the validation folds, on which the L2 penalty is chosen.
    """
    rows = replace(rows, features=rows.features[:, :0], blind=None)  # so that no fold copies the concepts' features
    sample = rows.of_fewer_classes(seed)
    penalty = choose_penalty(sample, Validation(sample, seed), None, "Choosing the probe's penalty")
    # The search fixes the penalty against the summed loss, which carries over to more classes.
    with progress("Fitting the probe"):
        return fit_dense(rows.training(), penalty * len(sample) / len(rows), tol=PROBE_TOL)


def fit_dense(rows: Rows, penalty: float, offset: np.ndarray | None = None, tol: float = TOL) -> Linear:
    fit = fit_ridge(embeddings_of(rows), penalty=penalty, offset=offset, tol=tol, **rows.problem())
    checked(fit, "the probe" if offset is None else "the residual", "Its score may be too low.")
    return Linear(fit.weights, fit.bias)


def choose_penalty(rows: Rows, validation: Validation, offsets: list[np.ndarray] | None, description: str) -> float:
    """Search `STRENGTHS` coarse to fine. `offsets` holds, for each split, the logits of all rows to build on."""
    vectors, solvers = embeddings_of(rows), []
    rows, tol = replace(rows, features=rows.features[:, :0]), SEARCH_TOL if offsets else PROBE_TOL
    for number, (fitted, _) in enumerate(validation.splits):
        fold, offset = rows.take(fitted), offsets[number][fitted] if offsets else None
        solvers.append(ridge_path(embeddings_of(fold), offset=offset, tol=tol, **fold.problem()))
    logits: dict[int, list[np.ndarray]] = {}
    scores: dict[int, float] = {}
    losses: dict[int, float] = {}

    def solve(step: int) -> list[np.ndarray]:
        held_out = []
        for number, (fitted, held) in enumerate(validation.splits):
            fit = solvers[number](float(STRENGTHS[step] / np.count_nonzero(fitted)))
            layer = Linear(fit.weights, fit.bias)
            held_out.append(layer.logits(vectors[held]) + (offsets[number][held] if offsets else 0))
        return held_out

    def attempt(step: int, stride: int) -> None:
        if stride < _SMOOTH and step - stride in logits and step + stride in logits:
            neighbours = zip(logits[step - stride], logits[step + stride], strict=True)
            logits[step] = [(stronger + weaker) / 2 for stronger, weaker in neighbours]
        else:
            logits[step] = solve(step)
        scores[step], losses[step] = validation.judge(logits[step])
        advance(1)

    def best() -> int:
        return max(scores, key=lambda step: (scores[step], -losses[step]))

    with progress(description) as advance:
        for step in range(0 if offsets else _first_step(vectors), len(STRENGTHS), _DECADE):
            attempt(step, _DECADE)
            # Weak penalties are the slow ones, and past the turn of the loss they only overfit more.
            if losses[step] < _SOLVED or (losses[step] > 1.02 * min(losses.values()) and best() != step):
                break
        for stride in (4, 2, 1):
            for step in (best() - stride, best() + stride):
                if 0 <= step < len(STRENGTHS) and step not in scores:
                    attempt(step, stride)
    training = len(rows) if rows.validation is None else np.count_nonzero(~rows.validation)
    return float(STRENGTHS[best()] / training)


def _first_step(vectors: np.ndarray) -> int:
    """Penalties above the items' summed variance only scale the weights down, so a probe need not try them."""
    spread = float(vectors[:: len(vectors) // 1000 + 1].var(axis=0).sum()) * len(vectors)
    return _DECADE * max(0, int(np.count_nonzero(STRENGTHS[::_DECADE] > spread)) - 1)
