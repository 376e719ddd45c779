import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import InputError, NotFoundError, SpaceMismatchError
from pcbm import PCBM
from pcbm.model.saving import from_artifact, to_artifact
from pcbm.stats import metrics
from tests.pcbm.planted import KINDS, TRAITS, planted, planted_bank

BANK = planted_bank()


def scores_and_labels(kind):
    data = planted(kind, visible=1.5)
    return BANK.project(data).astype(float), np.array(data.labels)[:, 0]


@parametrize_with_checks([PCBM(), PCBM(lam=0.5)])
def test_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("kind", "classes"), [("binary", 2), ("multiclass", 4)])
def test_lam_is_divided_by_concepts_and_classes(kind, classes):
    X, y = scores_and_labels(kind)
    X -= X.mean(axis=0)
    penalty = 2.0 / (12 * classes)
    reference = LogisticRegression(C=1 / (penalty * len(X)), l1_ratio=0.99, solver="saga", tol=1e-7, max_iter=5000)
    reference.fit(X, y)
    for model in (PCBM(lam=2.0, standardize=False), PCBM(lam_raw=penalty, standardize=False)):
        np.testing.assert_allclose(model.fit(X, y).coef_, reference.coef_, atol=0.01)
        np.testing.assert_allclose(model.predict_proba(X), reference.predict_proba(X), atol=0.01)


def test_each_label_of_multilabel_data_is_a_binary_task():
    data = planted("multilabel")
    together = PCBM(BANK, lam=0.5).fit(data)
    for row, label in enumerate(together.classes_):
        alone = PCBM(BANK, lam=0.5).fit(data.vectors, data.has_label(label))
        np.testing.assert_allclose(together.coef_[row], alone.coef_[0], atol=0.01)


def test_coefficients_are_in_raw_units():
    X, y = scores_and_labels("multiclass")
    X = X * np.geomspace(0.01, 100, 12)
    model = PCBM(nec=2).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), X @ model.coef_.T + model.intercept_, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("nec", [1, 2.5, 100])
def test_nec_is_a_ceiling_that_is_reached(kind, nec):
    model = PCBM(BANK, nec=nec).fit(planted(kind, visible=1.5))
    assert min(int(nec), 8) <= model.nec_ <= nec


@pytest.mark.parametrize("kind", ["multiclass", "multilabel"])
def test_the_automatic_choice_finds_the_planted_concepts_and_no_others(kind):
    model = PCBM(BANK).fit(planted(kind, visible=5))
    assert {label: list(row) for label, row in model.weights_.items()} == {k: [v] for k, v in TRAITS.items()}


def test_sparsity_counts_negative_weights():
    model = PCBM(BANK, nec=2).fit(planted("binary"))
    assert sorted(np.sign(model.coef_[model.coef_ != 0])) == [-1, 1]
    assert model.nec_ == 2


def test_a_binary_model_explains_its_two_classes_with_opposite_signs():
    weights = PCBM(BANK, nec=2).fit(planted("binary")).weights_
    assert [next(iter(weights[label])) for label in ("cat", "dog")] == ["whiskers", "snout"]
    assert weights["cat"] == {concept: -weight for concept, weight in weights["dog"].items()}


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_binary_hybrid_uses_its_concepts(recipe):
    data = planted("binary")
    model = PCBM(BANK, lam=0.5, hybrid=True, recipe=recipe).fit(data)
    bottleneck = model.bottleneck_
    expected = model.features(data) @ model.coef_[0] + model.intercept_ + bottleneck.residual.logits(data.vectors)[:, 0]
    np.testing.assert_allclose(model.predict_proba(data)[:, 1], 1 / (1 + np.exp(-expected)), atol=1e-4)
    blind = model.successor(replace(bottleneck, weights=0 * bottleneck.weights))
    assert np.abs(blind.predict_proba(data) - model.predict_proba(data)).mean() > 0.05


@pytest.mark.parametrize("kind", KINDS)
def test_a_residual_recovers_what_the_bank_lacks_and_leaves_the_concepts_alone(kind):
    train, test = planted(kind, visible=1, hidden=4), planted(kind, seed=1, visible=1, hidden=4)
    plain, hybrid = (PCBM(BANK, nec=2, hybrid=hybrid).fit(train) for hybrid in (False, True))
    np.testing.assert_array_equal(plain.coef_, hybrid.coef_)
    assert plain.score(test) < 0.8 < hybrid.score(test)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("hybrid", [False, True])
def test_contributions_bias_and_residual_add_up_to_the_logit(kind, hybrid):
    data = planted(kind, hidden=2)
    model, items = PCBM(BANK, nec=3, hybrid=hybrid).fit(data), data.take(range(10))
    logits = model.task_.by_class(model.logits(items))
    assert [found.label for found in model.explain(items)] == list(model.classes_[logits.argmax(axis=1)])
    for column, label in enumerate(model.classes_):
        found = model.explain(items, label)
        totals = [sum(one.contributions.values()) + one.bias + one.residual for one in found]
        np.testing.assert_allclose(totals, [one.logit for one in found], atol=1e-9)
        np.testing.assert_allclose(totals, logits[:, column], atol=1e-4)
        np.testing.assert_allclose([one.probability for one in found], model.predict_proba(items)[:, column], atol=1e-4)


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_the_papers_recipe_is_sgd_on_raw_features(kind):
    data = planted(kind)
    alpha = 2.0 / (12 * len(data.classes))
    reference = SGDClassifier("log_loss", penalty="elasticnet", l1_ratio=0.99, alpha=alpha, max_iter=10000)
    reference.set_params(random_state=3).fit(BANK.project(data).astype(float), np.array(data.labels)[:, 0])
    model = PCBM(BANK, recipe="paper", seed=3).fit(data)
    np.testing.assert_allclose(model.coef_, reference.coef_, rtol=1e-6)
    np.testing.assert_allclose(model.intercept_, reference.intercept_, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_a_last_batch_of_one_item_trains_and_predicts(kind):
    data = planted(kind, items=129)
    model = PCBM(BANK, recipe="paper", lam=0.1, hybrid=True).fit(data)
    assert metrics.score(model.task_, model.task_.encode(data.labels), model.logits(data)) > 0.85
    np.testing.assert_allclose(model.predict_proba(data.take([128])), model.predict_proba(data)[128:], atol=1e-5)


def test_the_order_of_a_bank_changes_nothing():
    data, backwards = planted(), BANK.select(reversed(BANK.names))
    first, second = (PCBM(bank, nec=2).fit(data).weights_ for bank in (BANK, backwards))
    for label in TRAITS:
        assert first[label] == pytest.approx(second[label], abs=0.02)


def test_the_papers_projection_is_used_and_recorded():
    data = planted()
    model = PCBM(BANK, lam=1, projection="paper").fit(data)
    np.testing.assert_allclose(model.features(data), data.vectors[:, :12] / 2, rtol=1e-6)
    assert model.lineage_.settings["projection"] == "paper"


def test_soft_targets_replace_the_labels():
    data = planted()
    logits = np.roll(data.vectors[:, :4], 1, axis=1)  # a teacher that contradicts the labels
    teacher = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    model = PCBM(BANK, nec=1).fit(data, probabilities=teacher)
    np.testing.assert_allclose(model.predict_proba(data), teacher, atol=0.02)
    assert model.lineage_.mimic


def test_test_rows_are_never_fitted_and_validation_rows_only_choose():
    data = planted(items=400)
    data = replace(data, splits=np.repeat(["train", "val", "test"], [200, 100, 100]))
    spoilt = replace(data, vectors=np.where(data.splits[:, None] == "test", -data.vectors, data.vectors))
    np.testing.assert_array_equal(PCBM(BANK).fit(data).coef_, PCBM(BANK).fit(spoilt).coef_)
    np.testing.assert_array_equal(PCBM(BANK, lam=1).fit(data).coef_, PCBM(BANK, lam=1).fit(data.split("train")).coef_)


def test_unlabelled_items_are_left_out_of_single_label_data():
    data = planted()
    partial = replace(data, labels=[*data.labels[:200], *[()] * 40])
    model = PCBM(BANK, lam=1).fit(partial)
    np.testing.assert_array_equal(model.coef_, PCBM(BANK, lam=1).fit(data.take(range(200))).coef_)
    assert model.score(partial) == model.score(data.take(range(200)))


@pytest.mark.parametrize("items", [2, 3, 5])
def test_one_item_a_class_is_enough(items):
    data = planted(items=items, visible=20)
    assert PCBM(BANK, hybrid=True).fit(data).score(data) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_is_the_same_model_without_its_training_data(kind):
    data = planted(kind)
    fitted = PCBM(BANK, nec=np.int64(2), hybrid=True, seed=7).fit(data)
    model = fitted.successor(fitted.bottleneck_, {"method": "prune"})
    assert fitted.history_ == () and len(model.rows()) == len(data)
    for copy in (from_artifact(to_artifact(model, "m")), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.logits(data), model.logits(data))
        assert (copy.lineage_, copy.history_) == (model.lineage_, ({"method": "prune"},))
        assert copy.bottleneck_.rule == model.bottleneck_.rule
        with pytest.raises(InputError, match="training items"):
            copy.rows()


def test_fitted_arrays_cannot_be_changed_in_place():
    with pytest.raises(ValueError, match="read-only"):
        PCBM(BANK, lam=1).fit(planted()).bottleneck_.weights[0, 0] = 1


def test_vectors_of_another_backbone_are_refused_despite_their_width():
    data = planted()
    other = replace(data, space=Space(BackboneSpec("hf:test/other"), 24))
    for action in (PCBM(BANK).fit, PCBM(BANK, lam=1).fit(data).predict):
        with pytest.raises(SpaceMismatchError, match=r"test/planted.*test/other"):
            action(other)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nec": 5, "lam": 1}, "only one"),
        ({"nec": 0}, "above 0"),
        ({"lam": np.nan}, "above 0"),
        ({"l1_ratio": 2}, "between 0 and 1"),
        ({"l1_ratio": 0}, "selects no concepts"),
        ({"recipe": "paper", "nec": 5}, "no NEC"),
        ({"recipe": "papr"}, "Did you mean 'paper'"),
        ({"bank": "parts"}, "ConceptBank"),
        ({"bank": None}, "need a bank"),
    ],
)
def test_bad_settings_say_what_to_do(settings, message):
    with pytest.raises((InputError, NotFoundError), match=message):
        PCBM(**{"bank": BANK, **settings}).fit(planted())
