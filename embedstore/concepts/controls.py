"""Concepts that mean nothing, to compare real ones with."""

import numpy as np

from embedstore.core.bank import ConceptBank, unit
from embedstore.core.spaces import Space
from embedstore.errors import InputError

MAX_SIZE = 100_000


def random_bank(space: Space, size: int, seed: int = 0, name: str = "random") -> ConceptBank:
    """Gaussian directions of unit length."""
    if not 1 <= size <= MAX_SIZE:
        raise InputError(f"A random bank holds 1 to {MAX_SIZE:,} concepts, not {size:,}. Choose another size.")
    vectors = unit(np.random.default_rng(seed).standard_normal((size, space.dim)))
    names = tuple(f"random {number:0{len(str(size))}}" for number in range(1, size + 1))
    return ConceptBank(name, names, vectors, np.zeros(size), space, {"kind": "random", "seed": seed})
