"""Settings that a class is hardly ever seen without. No test on this data can tell whether the model relies on them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcbm.audit import naming
from pcbm.audit.attributes import FEWEST_IN_SLICE
from pcbm.audit.cases import Cases
from pcbm.audit.findings import either
from pcbm.audit.lexicon import SCENES, Descriptions

# Of all words, those for a class's look-alikes tell it best from the others: a bus would come with "passenger cabin".
SURROUNDINGS = (SCENES, "kinds of picture", "marks of the picture itself")
_FEWEST = 15  # described items of the class, and of the others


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


def find_gaps(cases: Cases, descriptions: Descriptions, half: np.ndarray) -> Iterator[Gap]:
    """Each class is named against the others. It has a gap if too few of its items lack the words to make a slice."""
    lexicon, alike = descriptions.lexicon, np.zeros(len(cases), int)
    allowed = np.isin(lexicon.topics, SURROUNDINGS) | lexicon.own
    for at in np.flatnonzero(cases.sizes) if cases.of_label is None else [1]:
        ours, theirs = (descriptions.described & ((cases.classes == at) == side) for side in (True, False))
        if min(ours.sum(), theirs.sum()) < _FEWEST:
            continue
        if words := naming.name(descriptions, alike, np.where(ours, 1, -1), descriptions.described, half, allowed):
            word = np.flatnonzero(allowed & (np.array(lexicon.names) == words[0]))[:1].tolist()
            own, other = (descriptions.scores(rows, word) for rows in (ours, theirs))
            without = int(np.sum(own < (np.median(own) + np.median(other)) / 2))
            if without < FEWEST_IN_SLICE:
                yield Gap(cases.names[at], words, len(own), without)
