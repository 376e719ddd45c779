"""Settings that a class is hardly ever seen without. No test on this data can tell whether the model relies on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from embedstore.core import unit
from pcbm.audit.cases import Cases
from pcbm.audit.descriptions import Descriptions
from pcbm.audit.findings import either
from pcbm.audit.words import CLOSE

_FEWEST = 15  # described items of the class, and of the others
_SHOWN_BY = 0.6
_MOST_COUNTEREXAMPLES = 0.05  # of the class's items; with more, the search for slices can tell


@dataclass(frozen=True)
class Gap:
    """A class that nearly always comes with these words, while the other classes nearly never do."""

    label: str
    words: list[str]
    items: int  # of the class that were described
    counterexamples: int  # of those, how many lack the words

    @property
    def sentence(self) -> str:
        words = either(self.words)
        return (
            f"{self.label}: {self.items - self.counterexamples} of {self.items} items seem to show {words}, so this "
            f"data cannot tell whether the model relies on that. Collect {self.label} without it, and others with it."
        )


def find_gaps(all_cases: Sequence[Cases], descriptions: Descriptions) -> Iterator[Gap]:
    lexicon, everyone = descriptions.lexicon, np.flatnonzero(descriptions.described)
    settings = np.flatnonzero(lexicon.setting)
    scores = descriptions.scores[:, settings]
    shown = scores >= descriptions.floors[:, 1:]
    for cases in all_cases:
        inside = np.isin(everyone, cases.rows)
        if cases.absent or cases.label is None or min(inside.sum(), (~inside).sum()) < _FEWEST:
            continue
        common = np.flatnonzero(shown[inside].mean(axis=0) >= _SHOWN_BY)
        ours, theirs = scores[np.ix_(inside, common)], scores[np.ix_(~inside, common)]
        midway = (np.median(ours, axis=0) + np.median(theirs, axis=0)) / 2
        without, elsewhere = (ours < midway).mean(axis=0), (theirs >= midway).mean(axis=0)
        order = np.argsort(without + elsewhere, kind="stable")
        tied = [at for at in order if without[at] <= _MOST_COUNTEREXAMPLES and elsewhere[at] <= 0.25]
        meanings = unit(lexicon.vectors[settings[common[tied]]])
        tied = [at for at, meaning in zip(tied, meanings, strict=True) if meaning @ meanings[0] >= CLOSE][:3]
        if len(tied) > 1 or (tied and lexicon.own[settings[common[tied[0]]]]):  # a lone word may be a misreading
            words = [lexicon.names[settings[common[at]]] for at in tied]
            yield Gap(cases.label, words, len(ours), round(without[tied[0]] * len(ours)))
