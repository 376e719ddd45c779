from dataclasses import replace

import numpy as np
import pytest

from pcbm import PCBM
from pcbm.core.bottleneck import Linear
from pcbm.core.halves import halves
from pcbm.shortcuts import find_shortcuts, rank
from tests.pcbm.planted import KINDS, planted, planted_bank
from tests.pcbm.shifted import SNOW, snow_bank, snow_model, snowy


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_the_planted_shortcut_comes_first(kind, labelled):
    test = snowy(kind, "test", 800)
    test = test if labelled else replace(test, labels=[()] * len(test))
    first = find_shortcuts(snow_model(kind), snowy(kind), test, tries=1)[0]
    assert (first.label, first.concept) == ("cat", "snow")
    assert first.held_out_shift > 0.2
    assert first.confirmed is (True if labelled else None)


def test_the_shift_is_the_lost_edge_in_standard_deviations():
    model, train, test = snow_model("binary"), snowy("binary"), snowy("binary", "test")

    def edge(data):
        return data.vectors[data.has_label("cat"), SNOW].mean() - data.vectors[data.has_label("dog"), SNOW].mean()

    expected = (edge(train) - edge(test)) / train.vectors[:, SNOW].std()
    assert rank(model, model.rows(), test)[0].shift == pytest.approx(expected, abs=1e-3)


def test_the_evidence_shows_the_shortcut_at_work():
    model, train, test = snow_model(), snowy(), snowy(split="test")
    first = find_shortcuts(model, train, test, tries=0)[0]
    for data, ids, is_cat, called_cat, in_snow in [
        (train, first.relied_on, True, True, True),
        (test, first.missed, True, False, False),
        (test, first.false_alarms, False, True, True),
    ]:
        items = data.take(np.isin(data.ids, ids))
        assert len(items) == 5
        assert (items.has_label("cat") == is_cat).all() and ((model.predict(items) == "cat") == called_cat).all()
        assert ((items.vectors[:, SNOW] > 7) == in_snow).all()


def test_the_ranking_never_sees_the_half_that_confirms_it():
    model, test = snow_model(), snowy(split="test")
    held = np.isin(test.ids, halves(test)[1].ids)
    spoilt = replace(test, vectors=np.where(held[:, None], test.vectors[::-1], test.vectors))
    first, second = (find_shortcuts(model, snowy(), data, tries=1) for data in (test, spoilt))
    assert [one.score for one in first] == [one.score for one in second]
    assert first[0].gain.items == held.sum() and first[0].gain != second[0].gain


def test_a_shortcut_is_found_where_only_a_neighbour_or_the_residual_carries_it():
    bank, test = snow_bank(), snowy(split="test")
    model = PCBM(bank, nec=3, hybrid=True).fit(snowy())
    with pytest.warns(UserWarning):
        model = model.edit(["snow", "noise 0"], None, "neutralize")
    weights = np.outer([2, 0, 0, 0], bank.affine()[0][bank.index("snow")])
    hidden = model.successor(replace(model.bottleneck_, residual=replace(model.bottleneck_.residual, weights=weights)))
    first = rank(hidden, hidden.rows(), test)[0]
    assert (first.label, first.concept, first.weight) == ("cat", "snow", 0)


def test_nothing_is_confirmed_without_a_shift_and_an_erased_concept_is_not_named_again():
    model, train = snow_model(), snowy()
    assert not any(one.confirmed for one in find_shortcuts(model, train, snowy(seed=7)))
    suspects = find_shortcuts(model.edit("snow", "cat"), train, snowy(split="test"), tries=0)
    assert ("cat", "snow") not in [(one.label, one.concept) for one in suspects]


def test_a_target_of_one_class_is_enough():
    model, test = snow_model(), snowy(split="test")
    suspects = find_shortcuts(model, snowy(), test.take(test.has_label("cat")), tries=1)
    assert suspects[0].concept == "snow" and {one.label for one in suspects} == {"cat"}


def test_a_mere_trace_in_the_residual_is_no_suspect():
    model = PCBM(planted_bank(), nec=2).fit(planted("binary"))
    trace = Linear(np.full((1, 24), 1e-4), np.zeros(1))
    model, target = model.successor(replace(model.bottleneck_, residual=trace)), planted("binary", seed=1)
    assert any(not suspect.weight for suspect in rank(model, model.rows(), halves(target)[0]))
    assert all(suspect.weight for suspect in find_shortcuts(model, planted("binary"), target, tries=0))


@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
def test_the_method_is_picked_on_one_half_and_scored_on_the_other():
    model, test = snow_model(), snowy(split="test")
    choosing, held = halves(test)
    edited = {method: model.edit("snow", "cat", method) for method in ("balance", "prune", "project")}
    best = max(edited, key=lambda method: edited[method].score(choosing))
    first = find_shortcuts(model, snowy(), test, tries=1, methods=list(edited))[0]
    assert first.method == best != "balance" and first.gain.after == pytest.approx(edited[best].score(held))
