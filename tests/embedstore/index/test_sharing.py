import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from embedstore.index import memory
from embedstore.index.exact import best


@pytest.mark.parametrize(("rows", "count"), [(0, 2), (5, 3), (64, 1), (1000, 7)])
def test_products_equal_numpys(rows, count):
    matrix, directions = (np.random.default_rng(0).normal(size=(n, 9)).astype(np.float32) for n in (rows, count))
    np.testing.assert_allclose(memory.products(matrix, directions), directions @ matrix.T, atol=1e-5)


def test_callers_share_a_pass_and_outlive_one_that_fails(monkeypatch):
    generator, passes, sizes = np.random.default_rng(0), memory.SharedPasses(), []
    matrices, directions = list(np.float32(generator.normal(size=(2, 100, 9)))), generator.normal(size=(9, 9))
    multiply, begun = memory.products, threading.Event()

    def products(matrix, batch):
        sizes.append(len(batch))
        if len(sizes) == 1:
            begun.set()
            while len(passes._waiting) < len(directions):
                threading.Event().wait(0.001)
            raise MemoryError
        return multiply(matrix, batch)

    monkeypatch.setattr(memory, "products", products)
    with ThreadPoolExecutor(9) as pool:
        first = pool.submit(passes.products, matrices[0], directions[0])
        assert begun.wait(30)
        others = {row: pool.submit(passes.products, matrices[row % 2], directions[row]) for row in range(1, 9)}
    assert isinstance(first.exception(), MemoryError) and sizes == [1, 4, 4]
    for row, answer in others.items():
        np.testing.assert_allclose(answer.result(), matrices[row % 2] @ directions[row], atol=1e-5)


@pytest.mark.parametrize("k", [1, 10, 400, 9_000])
def test_best_equals_a_stable_sort_also_among_ties(k):
    scores = np.random.default_rng(k).integers(300, size=5_000).astype(np.float32)
    np.testing.assert_array_equal(best(scores, k), np.argsort(-scores, kind="stable")[:k])
