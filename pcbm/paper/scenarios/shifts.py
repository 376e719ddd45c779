"""Drawing a shifted task from multi-label items."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError, listing, not_found
from embedstore.spelling import option
from pcbm.paper.options import EACH, WAYS

FEWEST = 10  # of a class, in training and in the test

_DOMAIN = r"([^()]+?)\s*\(\s*([^()]+?)\s*\)"
_SPEC = re.compile(rf"\s*{_DOMAIN}\s*(?:(?:->|→|:)\s*{_DOMAIN}\s*)?")


@dataclass(frozen=True, eq=False)
class Shift:
    """Items on which the class `label` goes with `concept` in training, and does not in the test."""

    name: str
    label: str
    concept: str
    train: Embeddings
    test: Embeddings
    unbiased: Embeddings | None = None  # training items with that class drawn from its test domain


@dataclass(frozen=True)
class Scenario:
    """`label` always shows `context` in training, and the `others` never do. In the test `label` does not."""

    label: str
    context: str
    others: tuple[str, ...] = ()  # by default the commonest labels
    test_context: str | None = None  # what `label` shows in the test instead
    ways: int = WAYS  # how many classes the commonest labels fill the task up to

    @classmethod
    def parse(cls, text: str, classes: Sequence[str] = (), ways: int = WAYS) -> "Scenario":
        """From "bed(dog)", "bed(dog) -> bed(no dog)" or "bed(dog) -> bed(cat)". The first `classes` fill the task."""
        match = _SPEC.fullmatch(text)
        if not match or match[3] not in (None, match[1]):
            raise InputError(f"{text!r} is no scenario. Write it as 'bed(dog)' or 'bed(dog) -> bed(cat)'.")
        label, context, _, instead = match.groups()
        others = [name for name in dict.fromkeys(classes) if name not in (label, context, instead)]
        if classes and not others:
            raise InputError(
                f"The scenario {text!r} has no class to tell {label!r} from. "
                f"Name another with {option('others', flag='--class')}."
            )
        return cls(label, context, tuple(others[: ways - 1]), None if instead == f"no {context}" else instead, ways)

    @property
    def name(self) -> str:
        return f"{self.label}({self.context}) -> {self.label}({self.test_context or f'no {self.context}'})"

    def completed(self, data: Embeddings) -> "Scenario":
        """Checked against the labels of `data`, and with the commonest of them as `others` if it has none."""
        named = [self.label, self.context, *([self.test_context] if self.test_context else [])]
        if not data.multilabel:
            raise InputError(
                f"No item of {data.dataset!r} has two labels, so none has a context. Use multi-label data."
            )
        for name in (*named, *self.others):
            if name not in data.classes:
                raise not_found("label", name, data.classes)
        repeated = [name for name, count in Counter((*named, *self.others)).items() if count > 1]
        if repeated:
            raise InputError(f"{listing(repeated)} has two parts in {self.name}. Give each label one.")
        counts = Counter(name for labels in data.labels if self.context not in labels for name in labels)
        commonest = sorted(set(counts) - set(named), key=lambda name: (-counts[name], name))
        others = self.others or tuple(commonest[: self.ways - 1])
        if not others:
            raise InputError(f"{data.dataset!r} has no label left to tell {self.label!r} from. Use data with more.")
        return replace(self, others=others)

    def unrelated(self, data: Embeddings) -> np.ndarray:
        """Marks the items outside the test split that show none of the task's classes."""
        classes = {self.label, *self.others}
        return np.array([classes.isdisjoint(labels) for labels in data.labels]) & (data.splits != "test")

    def draw(self, data: Embeddings, seed: int = 0, each: int = EACH) -> Shift:
        """Up to `each` training items a class, and every test item that fits. An item shows exactly one class."""
        scenario = self.completed(data)
        classes = (self.label, *scenario.others)
        shown = np.column_stack([data.has_label(name) for name in classes])
        member = shown & (shown.sum(axis=1, keepdims=True) == 1)
        tested, context = data.splits == "test", data.has_label(self.context)
        instead = data.has_label(self.test_context) if self.test_context else ~context
        home, away = member[:, 0] & context & ~instead, member[:, 0] & instead & ~context
        generator = np.random.default_rng([seed, zlib.crc32(self.name.encode(errors="replace"))])

        pools = {f"{self.label}({self.context}) in training": home & ~tested}
        pools |= {
            f"{name}(no {self.context}) in training": member[:, at] & ~context & ~tested
            for at, name in enumerate(classes)
            if at
        }
        tests = {f"{self.name.split(' -> ')[-1]} in the test": away & tested}
        tests |= {f"{name} in the test": member[:, at] & tested for at, name in enumerate(classes) if at}
        self._require(data, pools | tests)

        def pick(pool: np.ndarray) -> np.ndarray:
            return generator.permutation(np.flatnonzero(pool))[:each]

        def items(parts: Sequence[np.ndarray], split: str) -> Embeddings:
            rows = np.sort(np.concatenate(parts))
            labels = [(classes[at],) for at in member[rows].argmax(axis=1)]
            return replace(data.take(rows), labels=labels, splits=np.full(len(rows), split), automatic_split=False)

        drawn, spare = [pick(pool) for pool in pools.values()], pick(away & ~tested)
        test = items([np.flatnonzero(pool) for pool in tests.values()], "test")
        unbiased = items([spare, *drawn[1:]], "train") if len(spare) >= min(FEWEST, each) else None
        return Shift(self.name, self.label, self.context, items(drawn, "train"), test, unbiased)

    def _require(self, data: Embeddings, pools: dict[str, np.ndarray]) -> None:
        short = [f"{int(pool.sum())} of {name}" for name, pool in pools.items() if pool.sum() < FEWEST]
        if short:
            raise InputError(
                f"{data.dataset!r} has too few items for {self.name}: {', '.join(short)}, where each needs {FEWEST}. "
                "Choose other classes or another context."
            )
