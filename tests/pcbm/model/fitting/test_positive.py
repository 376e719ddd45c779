from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from embedstore.errors import InputError
from pcbm import PCBM
from pcbm.core.tasks import Task
from pcbm.model.fitting import Rows, refit
from pcbm.model.fitting.concepts import most_shown, shown_concepts
from pcbm.solvers import fit_elastic_net
from tests.pcbm.planted import KINDS, TRAITS, planted, planted_bank

BANK = planted_bank()


def speaks_only_for_classes_that_show_it(bottleneck, rows):
    truth = rows.task.harden(rows.targets)
    for label, members in zip(rows.task.classes, truth.T, strict=True):
        excess = rows.features[members].mean(axis=0) - rows.features.mean(axis=0)
        for concept, weight in bottleneck.class_weights(label).items():
            assert weight > 0 or rows.task.kind == "binary"
            assert weight * excess[bottleneck.index(concept)] > 0


@pytest.mark.parametrize("l1_ratio", [0, 0.99])
@pytest.mark.parametrize("loss", ["softmax", "sigmoid"])
def test_signed_weights_equal_those_of_a_bounded_optimiser(loss, l1_ratio):
    generator = np.random.default_rng(0)
    features = generator.normal(size=(200, 6)) + generator.normal(size=(200, 1))
    targets = np.eye(3)[(features @ generator.normal(size=(6, 3)) + generator.gumbel(size=(200, 3))).argmax(axis=1)]
    signs = generator.choice([-1, 1], (3, 6))

    def objective(values):
        sizes = values[:18].reshape(3, 6)
        logits = features @ (sizes * signs).T + values[18:]
        totals = logsumexp(logits, axis=1) if loss == "softmax" else np.logaddexp(0, logits).sum(axis=1)
        penalty = l1_ratio * sizes.sum() + (1 - l1_ratio) / 2 * np.square(sizes).sum()
        return np.mean(totals - (logits * targets).sum(axis=1)) + 0.01 * penalty

    peer = minimize(objective, np.zeros(21), bounds=[(0, None)] * 18 + [(None, None)] * 3, tol=1e-14)
    fit = fit_elastic_net(features, targets, loss=loss, penalty=0.01, l1_ratio=l1_ratio, signs=signs, tol=1e-13)
    assert fit.converged and (fit.weights * signs >= 0).all() and (fit.weights == 0).any()
    assert fit.objective == pytest.approx(peer.fun, rel=1e-7)


@pytest.mark.parametrize("settings", [{"nec": 3}, {"lam": 0.05}, {}])
@pytest.mark.parametrize("kind", KINDS)
def test_a_class_has_positive_weights_on_what_it_shows(kind, settings):
    model = PCBM(BANK, positive=True, **settings).fit(planted(kind))
    speaks_only_for_classes_that_show_it(model.bottleneck_, model.rows())
    assert all(next(iter(weights)) == TRAITS[label] for label, weights in model.weights_.items())


def test_a_mimic_follows_the_decisions_that_it_copies():
    data = planted()
    shifted = np.roll(np.eye(4)[np.arange(240) % 4], 1, axis=1)
    model = PCBM(BANK, nec=2, positive=True).fit(data, probabilities=0.9 * shifted + 0.025)
    speaks_only_for_classes_that_show_it(model.bottleneck_, model.rows())
    assert next(iter(model.weights_["dog"])) == "whiskers"


@pytest.mark.parametrize("method", ["refit", "project", "erase"])
def test_edits_keep_the_weights_positive(method):
    data = planted(visible=1.5)
    assert (PCBM(BANK, nec=4).fit(data).edit("whiskers", method=method).coef_ < 0).any()
    edited = PCBM(BANK, nec=4, positive=True).fit(data).edit("whiskers", method=method)
    assert (edited.coef_ >= 0).all() and edited.coef_[:, 1:].any() and edited.coef_[0, 0] == 0


def test_a_refit_on_its_support_drops_a_weight_before_it_turns_it():
    model = PCBM(BANK, nec=1, positive=True).fit(planted())
    rows = model.rows()
    mirrored = replace(rows, features=rows.features * np.where(np.arange(12) == 0, -1, 1).astype("f4"))
    weights = refit(model.bottleneck_, mirrored, keep_support=True).weights
    assert model.coef_[0, 0] > 0 and weights[0, 0] == 0 and weights[1, 1] > 0


def test_a_concept_that_no_item_scores_highly_is_not_shown():
    generator = np.random.default_rng(0)
    features, second = generator.normal(size=(400, 600)).astype("f4"), np.arange(400) % 2 == 1
    features[second, :2] += 3
    features[:, 1] -= 20  # it tells the classes apart as well, but stays among every item's lowest
    features[~second, 2] += 2
    excess = shown_concepts(Rows(Task.of(["a", "b"]), features, np.c_[~second, second].astype("f4")), np.arange(400))
    assert excess[0, :3] == pytest.approx([1.5, 0, -1], abs=0.2)
    assert np.flatnonzero(most_shown(excess, 1)).tolist() == [0, 2]


def test_the_papers_recipe_cannot_be_positive():
    with pytest.raises(InputError, match="cannot keep weights positive"):
        PCBM(BANK, recipe="paper", positive=True).fit(planted())
