"""Which further concepts would bring a model closest to the probe, judged on validation rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from embedstore.feedback import track
from pcbm.core.bottleneck import Bottleneck
from pcbm.model.fitting import Rows, Validation, refit
from pcbm.model.fitting.dense import choose_penalty, embeddings_of, fit_dense
from pcbm.model.fitting.rows import SEARCH_TOL
from pcbm.solvers import Fit, fit_ridge

_RIDGE = 1e-3  # for a model whose own rule has none
_SYNONYMS = 0.9  # the correlation from which only the better of two candidates is tried


@dataclass(frozen=True, eq=False)
class _Fold:
    fitted: Rows  # with only the concepts in use, standardised
    held: np.ndarray  # the held-out rows' features
    held_vectors: np.ndarray
    support: np.ndarray
    fit: Fit


class Extension:
    """Validation scores of a model as it is, and with more concepts that every class may use.

    `features` has the rows' concept features for each of the validation's splits. `forbidden` is as for `refit`.
    """

    def __init__(
        self,
        bottleneck: Bottleneck,
        rows: Rows,
        validation: Validation,
        features: Iterable[np.ndarray],
        forbidden: np.ndarray | None = None,
    ) -> None:
        self._rows, self._validation, self._forbidden = rows, validation, forbidden
        self._ridge = (bottleneck.rule.standardize and bottleneck.rule.ridge) or _RIDGE
        splits = zip(features, track(validation.splits, "Refitting on folds"), strict=True)
        self._folds = [self._fold(bottleneck.concepts_only(), values, *split) for values, split in splits]
        self.items = sum(len(fold.held) for fold in self._folds)
        self.score = self._validation.judge([fold.held @ fold.fit.weights.T + fold.fit.bias for fold in self._folds])[0]

    def _fold(self, bottleneck: Bottleneck, values: np.ndarray, fitted: np.ndarray, held: np.ndarray) -> _Fold:
        # Selected anew: concepts that were chosen with the held-out rows would look better than they are.
        rows = replace(self._rows, features=values).take(fitted)
        selected = refit(bottleneck, rows, forbidden=self._forbidden)
        used = selected.used if len(selected.used) else np.zeros(1, int)
        mean, scale = rows.moments(rows.features[:, used])
        rows, support = replace(rows, features=(rows.features[:, used] - mean) / scale), selected.weights[:, used] != 0
        fit = fit_ridge(rows.features, penalty=self._ridge, support=support, **rows.problem())
        features = (values[held][:, used] - mean) / scale
        return _Fold(rows, features, embeddings_of(self._rows)[held], support, fit)

    def probe_score(self) -> float:
        penalty = choose_penalty(self._rows, self._validation, None, "Fitting the probe")
        logits = [fit_dense(fold.fitted, penalty).logits(fold.held_vectors) for fold in self._folds]
        return self._validation.judge(logits)[0]

    def judge(self, by_split: Iterable[np.ndarray]) -> tuple[float, float]:
        """The held-out score and loss after a refit with each split's directions added."""
        logits = []
        for fold, directions in zip(self._folds, by_split, strict=True):
            added = embeddings_of(fold.fitted) @ directions.T
            mean, scale = fold.fitted.moments(added)
            widen = (0, 0), (0, len(directions))
            fit = fit_ridge(
                np.hstack([fold.fitted.features, (added - mean) / scale]),
                penalty=self._ridge,
                support=np.pad(fold.support, widen, constant_values=True),
                start=replace(fold.fit, weights=np.pad(fold.fit.weights, widen)),
                tol=SEARCH_TOL / 10,
                **fold.fitted.problem(),
            )
            held = np.hstack([fold.held, (fold.held_vectors @ directions.T - mean) / scale])
            logits.append(held @ fit.weights.T + fit.bias)
        return self._validation.judge(logits)

    def shortlist(self, directions: np.ndarray, count: int) -> list[int]:
        """Which of the first split's directions merit a refit, by the loss that a Newton step expects to save."""
        fold = self._folds[0]
        rows, task = fold.fitted, fold.fitted.task
        candidates = embeddings_of(rows) @ directions.T
        mean, scale = rows.moments(candidates)
        candidates = (candidates - mean) / scale
        probabilities = task.by_row(task.probabilities(rows.features @ fold.fit.weights.T + fold.fit.bias))
        errors, curvatures = probabilities - task.by_row(rows.targets), probabilities * (1 - probabilities)
        ridge, gains = self._ridge * len(rows), np.zeros(len(directions))
        slopes, bends = errors.T @ candidates, curvatures.T @ np.square(candidates)
        for row, own in enumerate(fold.support):
            # Only the part of a candidate that the row's own concepts cannot supply is new.
            known = np.column_stack([rows.features[:, own], np.ones(len(rows), np.float32)])
            weighted = known.T * curvatures[:, row]
            shared = weighted @ candidates
            supplied = np.linalg.solve(weighted @ known + ridge * np.eye(known.shape[1]), shared)
            bend = np.maximum(bends[row] - (shared * supplied).sum(axis=0), 0) + ridge
            pull = errors[:, row] @ known + ridge * np.append(fold.fit.weights[row, own], 0)
            gains += (slopes[row] - pull @ supplied) ** 2 / bend
        chosen: list[int] = []
        for at in np.argsort(-gains, kind="stable").tolist():
            if not (np.abs(candidates[:, at] @ candidates[:, chosen]) > _SYNONYMS * len(rows)).any():
                chosen.append(at)
            if len(chosen) == count:
                break
        return chosen
