"""Contrasts of words, such as water against woodland. They suit what is a matter of degree, and forms no cluster."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import norm

from pcbm.audit.attributes import FEWEST_IN_SLICE, Attribute
from pcbm.audit.cases import Cases
from pcbm.audit.lexicon import CLEAR, FAINT, SCENES, SHOWN, Descriptions

_BY_CHANCE = 0.05  # that a contrast shows a shift where there is none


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


def shifts(cases: Cases, descriptions: Descriptions) -> Iterator[tuple[Attribute, np.ndarray]]:
    """For each contrast, the class whose training items it best sets apart, from its own unseen ones and from the rest.

    It is cut halfway between that class's two kinds, and comes with the side of the unseen ones, as `Evidence` has it.
    """
    lexicon, part = descriptions.lexicon, cases.take(descriptions.described)
    sizes = np.bincount(part.strata, minlength=2 * len(part.names)).reshape(-1, 2)
    comparable = sizes.min(axis=1) >= 2 * FEWEST_IN_SLICE
    for first, second in lexicon.contrasts if comparable.any() else ():
        if second is None or lexicon.topics[first] != SCENES or lexicon.withheld[first]:
            continue
        shows, lacks = descriptions.scores(descriptions.described, [first, second]).T
        names = lexicon.names[first], lexicon.names[second]
        # A side without a name is only filler. It fits some classes, and sets none apart.
        scores = shows - lacks if names[1] else shows
        totals = np.bincount(part.strata, scores, sizes.size).reshape(-1, 2)
        unseen, seen = (means := totals / np.maximum(sizes, 1)).T
        apart = seen - (totals[:, 1].sum() - totals[:, 1]) / np.maximum(sizes[:, 1].sum() - sizes[:, 1], 1)
        gaps = np.minimum(np.sign(apart) * (seen - unseen), np.abs(apart) if names[1] else apart) * comparable
        errors = np.std(scores - means.ravel()[part.strata]) * np.sqrt((1 / np.maximum(sizes, 1)).sum(axis=1))
        gaps[gaps < norm.isf(_BY_CHANCE / comparable.sum()) * errors] = 0
        if gaps[at := gaps.argmax()] >= FAINT / 2 * sum(map(bool, names)):  # for each side that is scored
            sides = (np.arange(len(sizes)) == at) * (-1 if apart[at] > 0 else 1)
            yield _cut_at(descriptions.described, shows, shows - scores, means[at].mean(), names), sides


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
