"""The optimisers of the paper's own code, for `recipe="paper"`."""

import numpy as np

from pcbm.core.bottleneck import Linear, Rule
from pcbm.model.fitting.rows import Rows

LAM = 2.0  # what the paper uses for CIFAR and HAM10000
RESIDUAL_PENALTY = 0.01  # times mean(W²)
_RATE, _EPOCHS, _BATCH = 0.01, 20, 64
_DECAYS, _EPSILON = (0.9, 0.999), 1e-8


def fit_sgd(rows: Rows, rule: Rule, allowed: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The weights and bias of scikit-learn's one-versus-rest `SGDClassifier`, on hard targets."""
    from sklearn.linear_model import SGDClassifier

    task, truth = rows.task, rows.task.harden(rows.targets)
    features = rows.features.astype(np.float64)

    def fit(columns: np.ndarray, labels: np.ndarray) -> SGDClassifier:
        settings = {"l1_ratio": rule.l1_ratio, "alpha": rule.penalty, "random_state": rule.seed}
        classifier = SGDClassifier(loss="log_loss", penalty="elasticnet", max_iter=10000, **settings)
        return classifier.fit(columns, labels, sample_weight=rows.weights)

    if task.kind != "multilabel" and allowed is None and truth.any(axis=0).all():
        together = fit(features, truth.argmax(axis=1))
        return together.coef_, together.intercept_
    weights, bias = np.zeros((task.rows, features.shape[1])), np.zeros(task.rows)
    for row, present in enumerate(truth[:, -task.rows :].T):
        usable = np.ones(features.shape[1], bool) if allowed is None else allowed[row]
        if usable.any() and present.any() and not present.all():
            alone = fit(features[:, usable], present)
            weights[row, usable], bias[row] = alone.coef_[0], alone.intercept_[0]
        else:
            bias[row] = np.log((present.sum() + 0.5) / ((~present).sum() + 0.5))
    return weights, bias


def fit_adam(
    rows: Rows, vectors: np.ndarray, offset: np.ndarray, penalty: float, seed: int, lasso: float = 0
) -> Linear:
    """A layer on top of the logits `offset`, by 20 epochs of Adam at batch 64. `lasso` times |W|₁ joins the loss."""
    task, generator, dim = rows.task, np.random.default_rng(seed), vectors.shape[1]
    targets = task.by_row(rows.targets)
    importance = np.ones(len(rows), np.float32) if rows.weights is None else rows.weights / rows.weights.mean()
    # The last column is the bias. It starts as torch.nn.Linear does.
    layer = generator.uniform(-(dim**-0.5), dim**-0.5, (task.rows, dim + 1)).astype(np.float32)
    gradient, first, second = (np.zeros_like(layer) for _ in range(3))
    averaged_over = task.rows if task.loss == "sigmoid" else 1
    step = 0
    for _ in range(_EPOCHS):
        for batch in np.split(generator.permutation(len(rows)), range(_BATCH, len(rows), _BATCH)):
            inputs, weights = vectors[batch], layer[:, :-1]
            predicted = task.by_row(task.probabilities(offset[batch] + inputs @ weights.T + layer[:, -1]))
            errors = (predicted - targets[batch]) * importance[batch, None] / (len(batch) * averaged_over)
            gradient[:, :-1] = errors.T @ inputs + 2 * penalty / weights.size * weights
            if lasso:
                gradient[:, :-1] += lasso * np.sign(weights)
            gradient[:, -1] = errors.sum(axis=0)
            step += 1
            first += (1 - _DECAYS[0]) * (gradient - first)
            second += (1 - _DECAYS[1]) * (gradient**2 - second)
            spread = np.sqrt(second / (1 - _DECAYS[1] ** step)) + _EPSILON
            layer -= _RATE * first / (1 - _DECAYS[0] ** step) / spread
    return Linear(layer[:, :-1], layer[:, -1])
