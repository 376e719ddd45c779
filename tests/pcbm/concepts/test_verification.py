from itertools import product

import numpy as np
import pytest
from scipy.stats import fisher_exact

from pcbm.concepts.verification import items_to_mark, verification

FEATURE = np.arange(100.0)


def judge(top_shown, low_shown, each=6):
    rows = [*range(100 - each, 100), *range(each)]
    return verification(FEATURE, rows, [at < shown for shown in (top_shown, low_shown) for at in range(each)])


def test_the_p_value_is_fisher_s():
    for top, low in product(range(7), repeat=2):
        expected = fisher_exact([[top, 6 - top], [low, 6 - low]], alternative="greater").pvalue
        assert judge(top, low).p_value == pytest.approx(expected)


def test_a_verdict_takes_evidence():
    verdicts = {(6, 0): "sound", (5, 1): "sound", (3, 0): "doubtful", (6, 6): "doubtful", (0, 0): "fails"}
    assert {counts: judge(*counts).verdict for counts in verdicts} == verdicts
    assert judge(4, 0, each=4).verdict == "unverified"


def test_the_sample_is_half_top_and_half_low_in_no_order():
    rows = items_to_mark(FEATURE, FEATURE != 99, 12, seed=0)
    assert sorted(rows)[6:] == list(range(93, 99)) and sorted(rows)[5] < 50
    assert 0 < (rows[:6] > 50).sum() < 6
