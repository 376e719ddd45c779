from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from pcbm import PCBM
from pcbm.core.tasks import Task
from pcbm.model.fitting import Rows, Validation, fit_probe, paper, refit
from pcbm.model.fitting.concepts import SupportSearch
from pcbm.model.fitting.dense import fit_dense
from pcbm.solvers import fit_elastic_net, max_penalty
from pcbm.solvers.elastic_net import ElasticNet
from pcbm.solvers.problem import Problem
from pcbm.solvers.selection import PATH_DEPTH, PATH_STEPS, rough_path
from tests.pcbm.planted import KINDS, planted, planted_bank

BANK = planted_bank()
SETTINGS = [{"nec": 2}, {"lam": 0.5}, {"recipe": "paper"}]


def rows_of(data):
    task = Task.from_labels(data.labels)
    return Rows(task, BANK.project(data), task.encode(data.labels).astype("f4"), data.vectors, groups=data.groups)


def test_folds_keep_groups_whole_and_hold_out_each_row_once():
    rows = replace(rows_of(planted()), groups=np.arange(240) // 6)
    splits = Validation(rows, seed=0).splits
    assert (sum(held.astype(int) for _, held in splits) == 1).all()
    assert not any(set(rows.groups[fitted]) & set(rows.groups[held]) for fitted, held in splits)


def test_a_class_of_one_item_is_never_held_out():
    data = planted()
    rows = rows_of(replace(data, labels=[("rare",), *data.labels[1:]]))
    assert not any(held[0] for _, held in Validation(rows, seed=0).splits)


def test_settings_are_chosen_on_a_sample_of_very_many_rows(monkeypatch):
    monkeypatch.setattr("pcbm.model.fitting.rows.CHOOSING_ROWS", 1000)
    ((fitted, held),) = Validation(rows_of(planted(items=8000)), seed=0).splits
    assert 700 < fitted.sum() < 900 and held.sum() == 1600 and not (fitted & held).any()


def test_pruning_a_broad_proposal_replaces_a_synonym_with_something_new():
    generator = np.random.default_rng(0)
    strong, weak = generator.normal(size=(2, 2000))
    features = (np.c_[strong, strong, weak] + 0.2 * generator.normal(size=(2000, 3))).astype("f4")
    positive = 3 * strong + weak + generator.logistic(size=2000) > 0
    search = SupportSearch(Problem(features, positive[:, None], "sigmoid", None, 1e-5), 0.99)
    assert search.support(2, breadth=1).mask.tolist() == [[True, True, False]]
    assert search.support(2, breadth=2).mask.sum() == 2 and search.support(2, breadth=2).mask[0, 2]


def test_a_rare_label_gets_its_share_of_the_weights():
    assert (np.count_nonzero(PCBM(BANK, nec=3).fit(planted("multilabel")).coef_, axis=1) == 3).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("settings", SETTINGS)
def test_a_refit_on_the_same_rows_changes_nothing(kind, settings):
    data = planted(kind)
    model = PCBM(BANK, hybrid=True, **settings).fit(data)
    np.testing.assert_allclose(model.successor(refit(model.bottleneck_, model.rows())).logits(data), model.logits(data))


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_refit_obeys_what_is_forbidden(settings):
    model = PCBM(BANK, **settings).fit(planted())
    before, everywhere = model.bottleneck_, np.array(BANK.names) == "whiskers"
    assert not refit(before, model.rows(), forbidden=everywhere).weights[:, 0].any()

    for_cats = np.outer([True, False, False, False], everywhere)
    after = refit(before, model.rows(), forbidden=for_cats, keep_support=True)
    assert before.weights[0, 0] > 0 and after.weights[0, 0] == 0 and after.weights[1, 1] > 0
    assert not after.weights[before.weights == 0].any()


def test_a_refit_with_weights_is_a_fit_on_those_rows():
    data = planted(visible=1.5)
    model, first = PCBM(BANK, lam=1).fit(data), np.arange(240) < 100
    weighted = refit(model.bottleneck_, replace(model.rows(), weights=first.astype(float)))
    np.testing.assert_allclose(weighted.raw_weights, PCBM(BANK, lam=1).fit(data.take(first)).coef_, atol=0.01)


def test_a_dense_layer_is_l2_logistic_regression():
    data = planted(visible=1)
    reference = LogisticRegression(C=0.1, tol=1e-8, max_iter=5000).fit(data.vectors, np.array(data.labels)[:, 0])
    np.testing.assert_allclose(fit_dense(rows_of(data), 10 / len(data)).weights, reference.coef_, atol=0.01)


@pytest.mark.parametrize("scale", [0.02, 1, 50])
def test_the_probe_finds_its_penalty_at_any_scale(scale):
    train, test = planted(visible=0, hidden=2), planted(items=2000, seed=1, visible=0, hidden=2)
    labels = [np.array(part.labels)[:, 0] for part in (train, test)]
    peers = [LogisticRegression(C=c, max_iter=1000).fit(train.vectors - 5, labels[0]) for c in (0.001, 0.01, 0.1, 1)]
    probe = fit_probe(rows_of(replace(train, vectors=train.vectors * scale)))
    accuracy = np.mean(np.array(train.classes)[probe.logits(test.vectors * scale).argmax(axis=1)] == labels[1])
    assert accuracy > max(peer.score(test.vectors - 5, labels[1]) for peer in peers) - 0.02


@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
def test_the_papers_residual_is_torchs_adam(kind):
    import torch

    rows = rows_of(planted(kind, items=129))
    offset = np.random.default_rng(1).normal(size=(129, 4)).astype("f4")
    ours = paper.fit_adam(rows, rows.vectors, offset, penalty=0.01, seed=5)

    generator = np.random.default_rng(5)
    layer = torch.tensor(generator.uniform(-(24**-0.5), 24**-0.5, (4, 25)), dtype=torch.float32, requires_grad=True)
    optimiser = torch.optim.Adam([layer], lr=0.01)
    loss = torch.nn.CrossEntropyLoss() if kind == "multiclass" else torch.nn.BCEWithLogitsLoss()
    vectors, targets, offset = map(torch.tensor, (rows.vectors, rows.targets, offset))
    for _ in range(20):
        for batch in torch.tensor(generator.permutation(129)).split(64):
            optimiser.zero_grad()
            logits = offset[batch] + vectors[batch] @ layer[:, :-1].T + layer[:, -1]
            (loss(logits, targets[batch]) + 0.01 * (layer[:, :-1] ** 2).mean()).backward()
            optimiser.step()
    np.testing.assert_allclose(np.c_[ours.weights, ours.bias], layer.detach().numpy(), atol=1e-3)


def test_penalties_chosen_on_a_sample_of_the_classes_serve_all_of_them(monkeypatch):
    generator = np.random.default_rng(0)
    labels = np.arange(2400) % 30
    features = (generator.normal(size=(30, 40))[labels] + 2 * generator.normal(size=(2400, 40))).astype("f4")

    def accuracies():
        model = PCBM(nec=5).fit(features[:1200], labels[:1200])
        probe = fit_probe(replace(model.rows(), vectors=model.rows().features))
        hits = probe.logits(features[1200:]).argmax(axis=1) == labels[1200:]
        return model.score(features[1200:], labels[1200:]), hits.mean()

    on_all = accuracies()
    monkeypatch.setattr("pcbm.model.fitting.rows.CHOOSING_CLASSES", 10)
    rows = Rows(Task.of(list(map(str, range(30)))), features, np.eye(30, dtype="f4")[labels])
    assert rows.of_fewer_classes(0).targets.shape == (800, 10)
    assert accuracies() == pytest.approx(on_all, abs=0.03)


def test_threads_change_no_weight(monkeypatch):
    monkeypatch.setattr("pcbm.solvers.layout.CACHED_VALUES", 1)
    data, found = planted(items=2500, visible=1), []
    for threads in (1, 3):
        monkeypatch.setattr("pcbm.solvers.layout._threads", lambda threads=threads: threads)
        found.append(PCBM(BANK, lam=0.1).fit(data).coef_)
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("loss", ["softmax", "sigmoid"])
def test_a_path_among_many_classes_starts_where_the_dense_gradient_says(loss):
    generator = np.random.default_rng(0)
    features, weights = generator.normal(3, 1, (1500, 40)).astype("f4"), generator.uniform(size=1500)
    targets = np.eye(120, dtype="f4")[generator.integers(120, size=1500)]
    highest = max_penalty(features, targets, loss=loss, sample_weight=weights)
    first = next(rough_path(ElasticNet(Problem(features, targets, loss, weights, 1e-5), 0.99)))
    exact = fit_elastic_net(features, targets, loss=loss, sample_weight=weights, penalty=first.penalty)
    assert first.penalty == pytest.approx(highest * PATH_DEPTH ** (1 / (PATH_STEPS - 1)), rel=1e-3)
    assert first.weights.any() and np.array_equal(np.sign(first.weights), np.sign(exact.weights))


def test_an_evaluation_lends_its_memory_only_once_it_has_gone():
    rows = rows_of(planted())
    problem = Problem(rows.features, rows.targets, "softmax", None, 1e-5)
    first = problem.evaluate(problem.null_model())
    before, memory = first.residuals.copy(), first.residuals.ctypes.data
    second = problem.evaluate(problem.null_model() + np.eye(4, 13))
    assert np.array_equal(first.residuals, before) and not np.allclose(second.residuals, before)
    del first
    assert problem.evaluate(problem.null_model()).residuals.ctypes.data == memory
