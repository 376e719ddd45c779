"""The solvers against scikit-learn, and against the optimality conditions worked out in float64."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax
from sklearn.linear_model import LogisticRegression

from embedstore.errors import InputError
from pcbm.solvers import elastic_net, elastic_net_path, fit_elastic_net, fit_ridge, max_penalty, ridge, ridge_path

LOSSES = ["softmax", "sigmoid"]
TIGHT = 1e-13


def draw(loss="softmax", rows=300, width=12, classes=4, seed=0, noise=1.0):
    generator = np.random.default_rng(seed)
    features = generator.normal(size=(rows, width)) + generator.normal(size=(rows, 1))
    logits = features[:, :6] @ generator.normal(size=(6, classes)) + noise * generator.logistic(size=(rows, classes))
    return features, np.eye(classes)[logits.argmax(axis=1)] if loss == "softmax" else (logits > 0).astype(float)


def audit(fit, features, targets, loss, l1_ratio, sample_weight=None, support=None, offset=0):
    """The objective, and the worst breach of the optimality conditions in units of each feature's spread."""
    features, weights = features.astype(float), fit.weights
    shares = np.ones(len(features)) if sample_weight is None else sample_weight
    shares = shares / shares.sum()
    logits = features @ weights.T + fit.bias + offset
    normalisers = logsumexp(logits, axis=1) if loss == "softmax" else np.logaddexp(0, logits).sum(axis=1)
    l1, l2 = fit.penalty * l1_ratio, fit.penalty * (1 - l1_ratio)
    objective = shares @ (normalisers - (logits * targets).sum(axis=1))
    objective += l1 * np.abs(weights).sum() + l2 / 2 * np.square(weights).sum()
    residuals = ((softmax(logits, axis=1) if loss == "softmax" else expit(logits)) - targets) * shares[:, None]
    gradient = residuals.T @ (features - shares @ features) + l2 * weights
    breach = np.where(weights != 0, np.abs(gradient + l1 * np.sign(weights)), np.abs(gradient) - l1)
    breach = breach / np.maximum(features.std(axis=0), 0.01) * (1 if support is None else support)
    return objective, max(breach.max(), np.abs(residuals.sum(axis=0)).max())


def awkward(kind, loss):
    features, targets = draw(loss, noise=0 if kind == "separable" else 1)
    generator, options = np.random.default_rng(1), {}
    match kind:
        case "uncentred":
            features = features + 1e6
        case "correlated":
            features = 0.1 * features + features[:, :1]
        case "scaled":
            features = features * np.logspace(-2, 2, 12)
        case "constant and duplicated":
            features = np.column_stack([features, np.full(300, 0.1), features[:, :3]])
        case "rare":
            features = features * (generator.random(features.shape) < 0.02)
        case "wide":
            features, targets = draw(loss, rows=40, width=150)
        case "several blocks":
            features, targets = draw(loss, rows=1300, width=60)
        case "soft":
            targets = 0.7 * targets + 0.3 / 4
        case "weighted":
            options["sample_weight"] = generator.random(300) ** 3 * (generator.random(300) < 0.7)
        case "supported":
            options["support"] = (generator.random((4, 12)) < 0.5) & [[True], [True], [True], [False]]
        case "empty class":
            targets = np.column_stack([targets, np.zeros(300)])
        case "float16" | "float32" | "int8":
            features = (4 * features).astype(kind)
    return features, targets, options


KINDS = ["uncentred", "correlated", "scaled", "constant and duplicated", "rare", "wide", "several blocks", "separable"]
KINDS += ["soft", "weighted", "supported", "empty class", "float16", "float32", "int8"]


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 0.99, 1])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("kind", KINDS)
def test_awkward_data_reaches_the_optimum(kind, loss, l1_ratio):
    features, targets, options = awkward(kind, loss)
    tight, usual = (
        fit_elastic_net(features, targets, loss=loss, penalty=2e-3, l1_ratio=l1_ratio, tol=tol, **options)
        for tol in (TIGHT, 1e-5)
    )
    best, breach = audit(tight, features, targets, loss, l1_ratio, **options)
    assert tight.converged and usual.converged
    assert breach < 2e-6
    assert tight.objective == pytest.approx(best, rel=1e-8)
    assert audit(usual, features, targets, loss, l1_ratio, **options)[0] == pytest.approx(best, rel=1e-4)
    assert usual.objective == pytest.approx(best, rel=1e-4)
    assert not usual.weights[:, np.ptp(features, axis=0) == 0].any()
    assert not usual.weights[~options.get("support", np.ones(usual.weights.shape, bool))].any()


@pytest.mark.parametrize(("solver", "l1_ratio"), [("saga", 0.99), ("saga", 0.4), ("lbfgs", 0)])
@pytest.mark.parametrize("loss", LOSSES)
def test_weights_equal_scikit_learns(loss, solver, l1_ratio):
    features, targets = draw(loss, classes=3)
    peer = LogisticRegression(solver=solver, l1_ratio=l1_ratio, C=1 / (0.02 * 300), tol=1e-9, max_iter=10_000)
    problems = [targets.argmax(axis=1)] if loss == "softmax" else targets.T
    expected = np.vstack([peer.set_params(random_state=0).fit(features, labels).coef_ for labels in problems])
    fit = fit_elastic_net(features, targets, loss=loss, penalty=0.02, l1_ratio=l1_ratio, tol=TIGHT)
    np.testing.assert_allclose(fit.weights, expected, atol=1e-5)
    np.testing.assert_array_equal(fit.weights == 0, expected == 0)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_path_starts_where_the_first_weight_is_about_to_enter(loss):
    features, targets = draw(loss)
    options = {"loss": loss, "sample_weight": np.linspace(0, 1, 300)}
    top = max_penalty(features, targets, **options)
    path = list(elastic_net_path(features, targets, steps=12, min_ratio=0.01, tol=TIGHT, **options))
    np.testing.assert_allclose([fit.penalty for fit in path], top * np.geomspace(1, 0.01, 12), rtol=1e-5)
    assert not path[0].weights.any()
    assert not fit_elastic_net(features, targets, penalty=top, **options).weights.any()
    assert fit_elastic_net(features, targets, penalty=0.99 * top, **options).weights.any()
    assert max(audit(fit, features, targets, l1_ratio=0.99, **options)[1] for fit in path) < 1e-6


def test_a_path_takes_penalties_in_any_order_and_solves_only_on_demand():
    path = elastic_net_path(*draw(), loss="softmax", penalties=[0.01, -1, 0.1, 0.1, 0])
    assert [next(path).penalty for _ in range(4)] == [0.1, 0.1, 0.01, 0]
    with pytest.raises(InputError, match="penalty cannot be -1"):
        next(path)


@pytest.mark.parametrize("supported", [False, True])
@pytest.mark.parametrize("shape", [(600, 40), (50, 200)])
@pytest.mark.parametrize("loss", LOSSES)
def test_ridge_with_an_offset_at_penalties_in_any_order(loss, shape, supported):
    features, targets = draw(loss, *shape)
    generator = np.random.default_rng(2)
    options = {"loss": loss, "offset": 3 * generator.normal(size=targets.shape)}
    options["support"] = generator.random((4, shape[1])) < 0.2 if supported else None
    tight, usual = (ridge_path(features, targets, tol=tol, **options) for tol in (TIGHT, 1e-5))
    for penalty in (1e6, 1, 1e-4, 1e-2, 1e-2, 1e3):
        best, breach = audit(tight(penalty), features, targets, l1_ratio=0, **options)
        assert breach < 1e-5 * max(1, penalty**0.5)
        assert usual(penalty).objective == pytest.approx(best, rel=2e-4)


def test_ridge_settles_on_separable_data_at_a_tiny_penalty():
    features, targets = draw(rows=100, width=300)
    usual, tight = (fit_ridge(features, targets, loss="softmax", penalty=1e-8, tol=tol) for tol in (1e-5, TIGHT))
    assert usual.converged and usual.iterations < 100
    assert usual.objective == pytest.approx(tight.objective, abs=1e-8)


@pytest.mark.parametrize("fit", [fit_elastic_net, fit_ridge])
class TestBothSolvers:
    def test_a_start_saves_steps_and_a_bad_one_does_no_harm(self, fit):
        features, targets = draw()
        cold = fit(features + 5, targets, loss="softmax", penalty=1e-3)
        wrong = fit(features / 10, targets[:, ::-1], loss="softmax", penalty=1e-5)
        warm, misled = (fit(features + 5, targets, loss="softmax", penalty=1e-3, start=at) for at in (cold, wrong))
        assert warm.iterations <= 2 < cold.iterations
        assert misled.objective == pytest.approx(cold.objective, rel=1e-4)

    def test_sample_weights_act_as_repeated_rows(self, fit):
        features, targets = draw()
        counts, options = np.arange(300) % 3, {"loss": "softmax", "penalty": 0.01, "tol": TIGHT}
        repeated = fit(features.repeat(counts, axis=0), targets.repeat(counts, axis=0), **options)
        weighted = fit(features, targets, sample_weight=counts, **options)
        np.testing.assert_allclose(weighted.weights, repeated.weights, atol=1e-5)

    def test_labels_that_never_vary_get_a_bias_alone(self, fit):
        found = fit(draw()[0], np.tile([0, 1], (300, 1)), loss="sigmoid", penalty=0.01)
        assert found.converged
        np.testing.assert_allclose(found.weights, 0, atol=1e-9)
        np.testing.assert_allclose(expit(found.bias), [0, 1], atol=1e-6)

    @pytest.mark.parametrize("width", [0, 3, 20])
    def test_without_a_varying_feature_the_bias_gives_the_class_shares(self, fit, width):
        found = fit(np.ones((4, width)), np.eye(2)[[0, 1, 1, 1]], loss="softmax", penalty=0.01)
        assert found.converged and not found.weights.any()
        np.testing.assert_allclose(softmax(found.bias), [0.25, 0.75], atol=1e-6)

    def test_running_out_of_steps_is_reported(self, fit, monkeypatch):
        monkeypatch.setattr(elastic_net, "MOST_ROUNDS", 1)
        monkeypatch.setattr(ridge, "MOST_STEPS", 3)
        assert not fit(*draw(width=40), loss="softmax", penalty=1e-4).converged

    def test_results_repeat_exactly_and_inputs_stay_untouched(self, fit):
        features, targets = draw(rows=2000)
        features.flags.writeable = targets.flags.writeable = False
        first, second = (fit(features, targets, loss="softmax", penalty=1e-3) for _ in range(2))
        np.testing.assert_array_equal(first.weights, second.weights)

    def test_repeating_data_costs_one_copy_and_no_more_steps(self, fit):
        features, targets = draw(rows=100, width=200, classes=3)
        once = fit(features, targets, loss="softmax", penalty=0.02)
        features, targets = np.tile(features.astype(np.float32), (400, 1)), np.tile(targets, (400, 1))
        tracemalloc.start()
        found = fit(features, targets, loss="softmax", penalty=0.02)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.4 * features.nbytes
        assert found.objective == pytest.approx(once.objective, rel=1e-4)
        assert found.iterations < 3 * once.iterations

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"features": [[0.0], [np.nan]]}, "NaN"),
            ({"features": [[0.0], [1e30]]}, "overly large"),
            ({"features": np.zeros((0, 1))}, "one row per item"),
            ({"targets": [0, 1]}, "one row per item"),
            ({"targets": np.eye(3)}, "shape of the targets"),
            ({"targets": [[1], [1]]}, "two or more classes"),
            ({"targets": [[1, 1], [0, 1]]}, "sum to 1"),
            ({"targets": [[2, -1], [0, 1]]}, "outside 0 to 1"),
            ({"loss": "hinge"}, "no loss 'hinge'"),
            ({"penalty": np.inf}, "penalty cannot be"),
            ({"tol": 0}, "tol cannot be"),
            ({"sample_weight": [0, 0]}, "all zero"),
            ({"support": [True]}, "shape of the support"),
        ],
    )
    def test_bad_input_is_named(self, fit, change, message):
        with pytest.raises(InputError, match=message):
            fit(**{"features": [[0.0], [1.0]], "targets": np.eye(2), "loss": "softmax", "penalty": 0.1, **change})


def test_the_default_tolerance_holds_on_real_correlated_features(data):
    table = np.load(data / "vectors" / "cifar10-siglip.npz")
    vectors, targets = (
        table["vectors"].astype(np.float32),
        np.eye(10)[np.unique(table["label"], return_inverse=True)[1]],
    )
    features = vectors @ (vectors[::10] / np.linalg.norm(vectors[::10], axis=1, keepdims=True)).T
    usual, tight = (elastic_net_path(features, targets, loss="softmax", steps=10, tol=tol) for tol in (1e-5, TIGHT))
    for rough, exact in zip(usual, tight, strict=True):
        assert audit(exact, features, targets, "softmax", 0.99)[1] < 1e-6
        assert rough.objective == pytest.approx(exact.objective, rel=1e-4)


def test_numba_loads_late_and_needs_no_writable_cache(tmp_path):
    script = """
import sys, numpy as np, pcbm.solvers
pcbm.solvers.fit_ridge(np.eye(2), np.eye(2), loss="softmax", penalty=1)
assert "numba" not in sys.modules
from pcbm.solvers.kernels import sample_rows
print(sample_rows(np.ones(3), 10, np.empty(3, np.int64), np.empty(3)), sample_rows.stats.cache_path)
"""
    (tmp_path / "file").touch()
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": str(tmp_path / "file/x")}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | nowhere, text=True)
    assert output.split() == ["3", "None"]


def test_softmax_converges_on_features_that_nearly_repeat_each_other():
    features, targets = draw(width=20, classes=3)
    features = features[:, :2] @ np.random.default_rng(3).normal(size=(2, 20)) + 0.03 * features
    fit = fit_elastic_net(features, targets, loss="softmax", penalty=1e-3, tol=TIGHT)
    assert fit.converged
    assert audit(fit, features, targets, "softmax", 0.99)[1] < 1e-6
