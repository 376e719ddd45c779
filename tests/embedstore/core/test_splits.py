import numpy as np
import pytest

from embedstore.core.splits import folds, holdout


@pytest.mark.parametrize("seed", range(25))
def test_splits_are_stratified_and_keep_groups_whole(seed):
    generator = np.random.default_rng(seed)
    label_of_group = generator.integers(0, generator.integers(1, 8), 60)
    groups = generator.permutation(np.repeat(np.arange(60), generator.integers(1, 4, 60)))
    numbers = label_of_group[groups]
    labels = [(f"c{number}",) for number in numbers]
    held, fold = holdout(labels, groups, 0.25, seed), folds(labels, groups, 4, seed)
    for group in range(60):
        assert len(set(held[groups == group])) == len(set(fold[groups == group])) == 1
    for number in np.flatnonzero(np.bincount(label_of_group) > 1):
        ours = numbers == number
        assert 0 < held[ours].sum() < ours.sum() and abs(held[ours].sum() - ours.sum() / 4) <= 3
        assert np.ptp([len(set(groups[ours & (fold == one)])) for one in range(4)]) <= 1


def test_rare_label_of_multilabel_data_lands_on_both_sides():
    labels = [("common", "rare")] * 2 + [("common",)] * 98
    assert all(holdout(labels, np.arange(100), 0.2, seed)[:2].sum() == 1 for seed in range(10))


def test_lone_item_stays_in_training():
    assert not holdout([("a",), ("b",)], np.arange(2), 0.5, 0).any()
