"""L2-penalised layers on the whole embedding: the probe, and a hybrid's residual."""

import numpy as np

from embedstore.errors import InputError
from embedstore.feedback import progress
from pcbm.core.bottleneck import Linear
from pcbm.fitting.convergence import checked
from pcbm.fitting.rows import SEARCH_TOL, Rows, Validation
from pcbm.solvers import fit_ridge, ridge_path

STRENGTHS = np.logspace(6, -6, 97)  # λ against the summed loss, strongest first
_DECADE = 8
_SOLVED = 0.01  # a held-out loss that leaves nothing to gain


def embeddings_of(rows: Rows) -> np.ndarray:
    if rows.vectors is None:
        raise InputError("A hybrid's residual needs embeddings. Give PCBM a bank, and fit it on embeddings.")
    return rows.vectors


def fit_probe(rows: Rows, seed: int = 0) -> Linear:
    """Logistic regression on the embedding: what a linear classifier reaches with no bottleneck."""
    return fit_dense(rows.training(), choose_penalty(rows, Validation(rows, seed), None, "Fitting the probe"))


def fit_dense(rows: Rows, penalty: float, offset: np.ndarray | None = None) -> Linear:
    fit = fit_ridge(embeddings_of(rows), penalty=penalty, offset=offset, **rows.problem())
    checked(fit, "the probe" if offset is None else "the residual", "Its score may be too low.")
    return Linear(fit.weights, fit.bias)


def choose_penalty(rows: Rows, validation: Validation, offsets: list[np.ndarray] | None, description: str) -> float:
    """Search `STRENGTHS` coarse to fine. `offsets` holds, for each split, the logits of all rows to build on."""
    vectors, solvers = embeddings_of(rows), []
    for number, (fitted, _) in enumerate(validation.splits):
        fold, offset = rows.take(fitted), offsets[number][fitted] if offsets else None
        solvers.append(ridge_path(embeddings_of(fold), offset=offset, tol=SEARCH_TOL, **fold.problem()))
    scores: dict[int, float] = {}
    losses: dict[int, float] = {}

    def attempt(step: int) -> None:
        logits = []
        for number, (fitted, held) in enumerate(validation.splits):
            fit = solvers[number](float(STRENGTHS[step] / np.count_nonzero(fitted)))
            logits.append(vectors[held] @ fit.weights.T + fit.bias + (offsets[number][held] if offsets else 0))
        scores[step], losses[step] = validation.judge(logits)
        advance(1)

    def best() -> int:
        return max(scores, key=lambda step: (scores[step], -losses[step]))

    with progress(description) as advance:
        for step in range(0, len(STRENGTHS), _DECADE):
            attempt(step)
            # Weak penalties are the slow ones, and past the turn of the loss they only overfit more.
            if losses[step] < _SOLVED or (losses[step] > 1.02 * min(losses.values()) and best() != step):
                break
        for stride in (4, 2, 1):
            for step in (best() - stride, best() + stride):
                if 0 <= step < len(STRENGTHS) and step not in scores:
                    attempt(step)
    training = len(rows) if rows.validation is None else np.count_nonzero(~rows.validation)
    return float(STRENGTHS[best()] / training)
