"""Contrasts of words, such as water against woodland. They suit what is a matter of degree, and forms no cluster."""

from collections.abc import Iterator

import numpy as np

from pcbm.audit.attributes import FEWEST_IN_SLICE, Attribute
from pcbm.audit.cases import Cases
from pcbm.audit.lexicon import CLEAR, SCENES, SHOWN, Descriptions


def contrast_attributes(descriptions: Descriptions) -> Iterator[Attribute]:
    """Those of the lexicon's contrasts, and of the user's own words, that clearly part the items."""
    lexicon = descriptions.lexicon
    people = descriptions.show_people(np.flatnonzero(descriptions.described))
    for first, second in lexicon.contrasts:
        if lexicon.allowed(people=people)[first]:
            sides = descriptions.scores(descriptions.described, [first] if second is None else [first, second])
            names = lexicon.names[first], "" if second is None else lexicon.names[second]
            attribute = contrast(descriptions.described, sides[:, 0], None if second is None else sides[:, 1], names)
            yield from [attribute] if attribute else []


def shifts(cases: Cases, descriptions: Descriptions) -> list[tuple[Attribute, np.ndarray]]:
    """The contrasts on which a class's training items clearly differ from its others, the largest difference first.

    Each is cut halfway between the two, and comes with the side of that class's unseen items, as `Evidence` has it.
    """
    lexicon, part, found = descriptions.lexicon, cases.take(descriptions.described), []
    sizes = np.bincount(part.strata, minlength=2 * len(part.names)).reshape(-1, 2)
    for first, second in lexicon.contrasts:
        if second is None or lexicon.topics[first] != SCENES or lexicon.withheld[first]:
            continue
        shows, lacks = descriptions.scores(descriptions.described, [first, second]).T
        unseen, seen = (np.bincount(part.strata, shows - lacks, sizes.size).reshape(-1, 2) / np.maximum(sizes, 1)).T
        for at in np.flatnonzero((np.abs(unseen - seen) >= CLEAR / 2) & (sizes.min(axis=1) >= 2 * FEWEST_IN_SLICE)):
            names, cut = (lexicon.names[first], lexicon.names[second]), (unseen[at] + seen[at]) / 2
            sides = (np.arange(len(sizes)) == at) * (1 if unseen[at] > seen[at] else -1)
            found.append((abs(unseen[at] - seen[at]), _cut_at(descriptions.described, shows, lacks, cut, names), sides))
    return [(attribute, sides) for _, attribute, sides in sorted(found, key=lambda one: -one[0])]


def contrast(
    described: np.ndarray, shows: np.ndarray, lacks: np.ndarray | None, names: tuple[str, str]
) -> Attribute | None:
    """The attribute of scoring higher for one side than for the other. None if the items do not show the difference."""
    scores = shows - (SHOWN if lacks is None else lacks)
    cut = max(natural_cut(scores), 0)
    inside = scores >= cut
    if min(inside.sum(), (~inside).sum()) < FEWEST_IN_SLICE:
        return None
    if scores[inside].mean() - scores[~inside].mean() < CLEAR or np.median(shows[inside]) < 0:
        return None
    return _cut_at(described, shows, lacks, cut, names)


def _cut_at(
    described: np.ndarray, shows: np.ndarray, lacks: np.ndarray | None, cut: float, names: tuple[str, str]
) -> Attribute:
    """A side keeps its name only if the name fits its items better than the average word does."""
    scores = shows - (SHOWN if lacks is None else lacks)
    inside = scores >= cut
    high, low = scores[inside].mean(), scores[~inside].mean()
    true = np.median(shows[inside]) > 0, lacks is not None and low < 0 and np.median(lacks[~inside]) > 0
    depths = np.full(len(described), np.nan, np.float32)
    depths[described] = (scores - cut) * (high - low) / max(np.var(scores - np.where(inside, high, low)), 1e-6)
    return Attribute("words", depths, words=(names[0] if true[0] else "", names[1] if true[1] else ""))


def natural_cut(scores: np.ndarray) -> float:
    """Otsu's threshold, which leaves the least variance on its two sides."""
    ordered, sizes = np.sort(scores.astype(float)), np.arange(1, len(scores))
    if not len(sizes):
        return np.inf
    last = np.argmax(np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (sizes * (len(scores) - sizes)))
    return float(ordered[last : last + 2].mean())
