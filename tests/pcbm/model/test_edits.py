from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from embedstore.core.bank import ConceptBank
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import EmbedstoreWarning
from pcbm import PCBM
from pcbm.editing import REMOVALS, Edit, cautions
from pcbm.model.edits.refitting import find_erasure
from pcbm.model.fitting import refit
from pcbm.model.saving import from_artifact, to_artifact
from tests.pcbm.planted import KINDS, SPACE
from tests.pcbm.shifted import SNOW, snow_bank, snow_model, snowy

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
model_of = cache(snow_model)
OF_CONCEPTS = [*REMOVALS, "fine-tune"]


def edited(model, method, concepts="snow", label="cat"):
    target = {"target": snowy(model.task_.kind, "test", seed=5)} if method == "fine-tune" else {}
    return model.edit(concepts, label, method, **target)


def direction(model):
    """The model as weights on the embedding, measured from outside."""
    return (model.logits(np.eye(SPACE.dim)) - model.logits(np.zeros((1, SPACE.dim)))).T


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", OF_CONCEPTS)
def test_an_edit_is_a_new_sparse_model_whose_explanations_add_up(method, kind, hybrid):
    model, test = model_of(kind, hybrid=hybrid), snowy(kind, "test")
    logits = model.logits(test)
    after = edited(model, method)

    assert "snow" in model.weights_["cat"] and "snow" not in after.weights_["cat"]
    assert np.array_equal(model.logits(test), logits) and model.history_ == ()
    assert after.history_ == ({"method": method, "concepts": ["snow"], "label": "cat"},)
    assert after.hybrid == hybrid and after.nec_ <= model.nec_ + (kind == "multilabel")
    parts = [one.bias + one.residual + sum(one.contributions.values()) for one in after.explain(test, "cat")]
    assert parts == pytest.approx(after.task_.by_class(after.logits(test))[:, 0], abs=1e-3)
    assert np.array_equal(from_artifact(to_artifact(after, "m")).logits(test), after.logits(test))


@pytest.mark.parametrize("settings", [{}, {"hybrid": True}, {"projection": "paper"}, {"standardize": False}], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_the_default_edit_repairs_a_planted_shortcut(kind, settings):
    model, test = model_of(kind, **settings), snowy(kind, "test", 2000)

    def accuracy(model):
        return (model.task_.decide(model.logits(test))[:, 0] == test.has_label("cat")).mean()

    assert accuracy(model.edit("snow", "cat")) > accuracy(model) + 0.12


@pytest.mark.parametrize("standardize", [True, False])
def test_prune_and_neutralize_follow_their_definitions(standardize):
    model, test = model_of(standardize=standardize), snowy(split="test")
    column = model.bank.index("snow")
    snow, weight = model.features(test)[:, column], model.coef_[0, column]
    mean = model.features(snowy())[:, column].mean()
    for method, removed in (("prune", weight * snow), ("neutralize", weight * (snow - mean))):
        expected = model.logits(test) - np.outer(removed, [1, 0, 0, 0])
        assert model.edit("snow", "cat", method).logits(test) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("concept", "scale"), [("whiskers", 6 / 5), ("snout", 6 / 4)])
def test_prune_normalize_keeps_the_l1_norm_whatever_the_signs(concept, scale):
    model, raw = model_of(), np.zeros((4, 14))
    raw[:, :3] = 1, -2, -3
    model = model.successor(model.bottleneck_.with_raw(raw, np.arange(4.0)))
    after, expected = model.edit(concept, "cat", "prune-normalize"), raw.copy()
    expected[0] *= scale
    expected[0, model.bank.index(concept)] = 0

    assert after.coef_ == pytest.approx(expected, abs=1e-5)
    assert after.intercept_ == pytest.approx(np.arange(4.0), abs=1e-4)
    assert (model.nec_, after.nec_) == (3, 2.75)  # negative weights count


def test_concepts_are_addressed_by_name_whatever_their_order():
    bank, test = snow_bank(), snowy(split="test")
    backwards = PCBM(bank.select(bank.names[::-1]), lam_raw=0.02).fit(snowy())
    for method in ("prune", "project"):
        first, second = (edited(model, method).predict_proba(test) for model in (model_of(lam_raw=0.02), backwards))
        assert first == pytest.approx(second, abs=0.02)


def test_an_edit_of_either_binary_class_changes_both_and_a_binary_hybrid_feels_it():
    model, test = model_of("binary", hybrid=True), snowy("binary", "test")
    cat, dog = (model.edit("snow", label, "prune") for label in ("cat", "dog"))
    assert np.array_equal(cat.logits(test), dog.logits(test))
    assert cat.weights_["cat"] == {concept: -weight for concept, weight in cat.weights_["dog"].items()}
    assert np.abs(cat.predict_proba(test) - model.predict_proba(test)).mean() > 0.1


@pytest.mark.parametrize("settings", [{}, {"projection": "paper"}, {"standardize": False}], ids=str)
def test_erase_matches_a_within_class_regression_and_a_refit(settings):
    model, test = model_of(lam_raw=0.02, **settings), snowy(split="test")
    rows, column = model.rows(), model.bank.index("snow")
    design = np.column_stack([rows.features[:, column], rows.targets])
    slopes = np.linalg.lstsq(design, rows.features)[0][0] * (np.arange(14) != column)

    def clean(features):
        return features - np.outer(features[:, column] - rows.features[:, column].mean(), slopes)

    cleaned = replace(rows, features=clean(rows.features).astype("f4"))
    expected = refit(model.bottleneck_, cleaned, forbidden=np.arange(14) == column)
    probabilities = model.task_.probabilities(expected.logits(clean(model.features(test))))
    assert model.edit("snow", method="erase").predict_proba(test) == pytest.approx(probabilities, abs=0.01)


@pytest.mark.parametrize("method", ["project", "erase"])
def test_neither_concepts_nor_residual_move_along_the_erased_patterns(method):
    model = model_of(hybrid=True)
    columns = np.array([model.bank.index("noise 0"), model.bank.index("snow")])
    patterns = find_erasure(model.bank, "distance", model.rows(), columns, within_class=method == "erase").patterns

    assert patterns @ model.bank.affine()[0][columns].T == pytest.approx(np.eye(2), abs=1e-4)
    assert np.abs(direction(model) @ patterns.T).max() > 0.3
    assert np.abs(direction(model.edit(["snow", "noise 0"], method=method)) @ patterns.T).max() < 1e-3


@pytest.mark.parametrize("method", OF_CONCEPTS)
def test_the_other_labels_of_multi_label_data_keep_their_logits(method):
    model, test = model_of("multilabel", hybrid=True), snowy("multilabel", "test")
    assert edited(model, method).logits(test)[:, 1:] == pytest.approx(model.logits(test)[:, 1:], abs=1e-3)


def test_a_class_keeps_a_concept_that_is_edited_out_of_another():
    after = model_of().edit(["snow", "snout"], "cat")
    assert after.weights_["dog"]["snout"] > 1
    assert not any("snow" in weights for weights in after.weights_.values())  # nor as a weight against its rivals
    assert after.edit("noise 1", "dog").weights_["dog"]["snout"] > 1


@pytest.mark.parametrize("second", ["project", "erase", "fine-tune"])
@pytest.mark.parametrize("first", ["project", "neutralize"])
def test_a_later_refit_does_not_undo_an_edit(first, second):
    model = model_of(hybrid=True)
    after = edited(edited(model, first), second, "noise 1")
    assert "snow" not in after.weights_["cat"] and len(after.history_) == 2
    if first == "project":
        assert abs(direction(after)[0, SNOW]) < abs(direction(model)[0, SNOW]) / 3


def test_a_copy_of_the_concept_goes_with_it():
    bank = snow_bank()
    twin = ConceptBank("twin", ["sleet"], 2 * bank.vectors[[bank.index("snow")]], np.zeros(1), SPACE)
    after = PCBM(ConceptBank.merge([bank, twin]), nec=3).fit(snowy()).edit("snow", "cat")
    assert not {"snow", "sleet"} & set(after.weights_["cat"])
    assert after.score(snowy(split="test")) > 0.8


def test_a_class_that_had_only_its_shortcut_gets_another_concept():
    model = model_of("binary", nec=1)
    assert list(model.weights_["cat"]) == ["snow"]
    assert list(model.edit("snow").weights_["cat"]) in (["whiskers"], ["snout"])
    assert "No concept is left" in cautions(model, Edit(("snow",), method="neutralize"))[0]


@pytest.mark.parametrize("method", OF_CONCEPTS)
def test_a_model_without_a_bank_is_edited_too(method):
    train, test = snowy(), snowy(split="test")
    features, labels = snow_bank().project(train), np.array(train.labels).ravel()
    shifted = snow_bank().project(test), np.array(test.labels).ravel()
    model = PCBM(nec=3).fit(features, labels)
    after = model.edit("x12", "cat", method, **({"target": shifted} if method == "fine-tune" else {}))
    assert method == "erase" or after.coef_[0, 12] == 0
    assert method.startswith("prune") or after.score(*shifted) > model.score(*shifted)


def test_the_user_is_told_what_an_edit_leaves():
    with pytest.warns(EmbedstoreWarning, match="'whiskers' has no weight in the class 'hen', only in 'cat'"):
        model_of(nec=1.5).edit("whiskers", "hen", "prune")
    hybrid = model_of(hybrid=True)
    residual = replace(hybrid.bottleneck_.residual, weights=np.outer([3, 0, 0, 0], np.eye(SPACE.dim)[SNOW]))
    hybrid = hybrid.successor(replace(hybrid.bottleneck_, residual=residual))
    expected = 3 * 0.75 * snowy().vectors[:, SNOW].std()
    assert f"moves the logit by {expected:+.2f}" in cautions(hybrid, Edit(("snow",), "cat", "neutralize"))[0]
    assert cautions(hybrid, Edit(("snow",), "cat")) == []


def test_bad_edits_name_the_remedy():
    model, loaded = model_of(), from_artifact(to_artifact(model_of(), "m"))
    for arguments, error, message in [
        (("snwo",), NotFoundError, "Did you mean 'snow'"),
        (("snow", "cot"), NotFoundError, "Did you mean 'cat'"),
        (("snow", None, "prun"), NotFoundError, "Did you mean 'prune'"),
        (([],), InputError, "needs a concept"),
        (("snow", None, "fine-tune"), InputError, "`target`"),
    ]:
        with pytest.raises(error, match=message):
            model.edit(*arguments)
    with pytest.raises(InputError, match="Pass them as `training`"):
        loaded.edit("snow")
    assert loaded.edit("snow", training=snowy()).coef_ == pytest.approx(model.edit("snow").coef_)


def test_a_component_that_all_concepts_share_is_not_taken_for_the_shortcut():
    """A joint model's text vectors are like this: any two have a cosine of about 0.8."""
    bank = snow_bank()
    vectors = bank.affine()[0] + 2 * np.eye(SPACE.dim)[15]
    train, test = (
        replace(data, vectors=data.vectors * (np.arange(SPACE.dim) != 15).astype("f4"))
        for data in (snowy(), snowy(split="test"))
    )
    model = PCBM(replace(bank, vectors=vectors), nec=3).fit(train)
    assert model.edit("snow", "cat").score(test) > model.score(test) + 0.1
