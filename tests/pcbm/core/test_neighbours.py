"""Nearest items and principal axes, against exact methods."""

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from embedstore.core import unit
from pcbm.core.neighbours import exactly_nearest, nearest, neighbourhoods, projected
from pcbm.core.scaling import principal_axes


def test_few_items_are_searched_exactly():
    queries, known = unit(np.random.default_rng(0).standard_normal((2, 300, 16), np.float32))
    reference = NearestNeighbors(n_neighbors=2).fit(known).kneighbors(queries, return_distance=False)
    assert (nearest(queries, known) == reference[:, 0]).all()
    assert (exactly_nearest(queries, known, 2) == reference).all()


def test_neighbourhoods_hold_each_item_once_and_keep_clusters_apart():
    clusters, generator = np.arange(8000) % 4, np.random.default_rng(0)
    points = (20 * np.array([[2, 1], [2, -1], [-2, 1], [-2, -1]])[clusters] + generator.normal(size=(8000, 2))).astype(
        "f4"
    )
    parts = list(neighbourhoods(points))
    assert sorted(np.concatenate(parts)) == list(range(8000))
    assert [len(set(clusters[rows])) for rows in parts] == [1] * 4


@pytest.mark.parametrize("seed", range(2))
def test_near_copies_are_found_among_very_many_pairs(seed):
    generator = np.random.default_rng(seed)
    points = generator.standard_normal((50_000, 200), np.float32) / np.arange(1, 201, dtype=np.float32) ** 0.5
    points[-1000:] = points[:1000] + 0.15 * points[1000:2000]
    points = unit(projected(points))
    assert np.mean(nearest(points[40_000:], points[:40_000])[-1000:] == np.arange(1000)) >= 0.99


@pytest.mark.parametrize("width", [40, 700])
def test_principal_axes_are_those_of_the_svd(width):
    points = np.random.default_rng(0).standard_normal((1500, width), np.float32) / np.arange(1, width + 1, dtype="f4")
    (variances, axes), (_, values, rows) = principal_axes(points, 10), np.linalg.svd(points, full_matrices=False)
    np.testing.assert_allclose(variances[::-1], values[:10] ** 2 / 1500, rtol=1e-3)
    assert np.abs(np.vecdot(axes.T[::-1], rows[:10])).min() > 0.99
