"""From causes to findings: each slice's figures, examples and words."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from pcbm.audit import naming
from pcbm.audit.attributes import FEWEST_IN_SLICE, is_shared, orientation
from pcbm.audit.cases import Cases
from pcbm.audit.evidence import LARGEST, WORSE, failing_classes, rare_sides
from pcbm.audit.findings import Finding
from pcbm.audit.lexicon import CLEAR, Descriptions
from pcbm.audit.search import Cause

EXAMPLES = 10
_SHIFTED = 0.3  # by how much a slice's share must differ between the training items and the others to be worth saying


def measured(
    cases: Cases, ids: np.ndarray, members: np.ndarray, depths: np.ndarray, explained: np.ndarray | None = None
) -> Finding:
    """A wordless, unconfirmed finding for the items at a depth of 0 or more, in the classes that `members` marks.

    Items under `explained` have another cause, and so are the last to be examples.
    """
    weights = cases.weights(~np.isnan(depths)) * members[cases.classes]
    inside, outside = (weights > 0) & (depths >= 0), (weights > 0) & (depths < 0)

    def rate(marks: np.ndarray, among: np.ndarray) -> float:
        return float(np.average(marks[among], weights=weights[among])) if among.any() else 0.0

    # Mistakes come first, but only those in the deeper half: at the slice's edge they may have another cause.
    sure = depths >= min(np.median(depths[inside]), 5) if inside.any() else inside
    order = np.lexsort(
        (-depths, ~cases.hard, ~cases.wrong, ~sure, np.zeros_like(sure) if explained is None else explained)
    )
    examples = order[inside[order]][:EXAMPLES]
    shares = [rate(inside, (inside | outside) & rows) for rows in (cases.seen, ~cases.seen)]
    both = all(np.sum((inside | outside) & rows) >= FEWEST_IN_SLICE for rows in (cases.seen, ~cases.seen))
    rivals = Counter(cases.rivals[inside & cases.wrong].tolist() if cases.of_label is None else ())
    usual = [cases.names[rival] for rival, count in rivals.most_common(1) if 2 * count > rivals.total()]
    new, labels = inside & ~cases.seen, [cases.names[at] for at in np.flatnonzero(members)]
    count = round(weights[new].sum())
    return Finding(
        label=cases.names[1] if cases.of_label is not None else labels[0] if len(labels) == 1 else None,
        classes=labels if 1 < len(labels) < np.count_nonzero(cases.sizes) else [],
        absent=cases.of_label is not None and not members[1],
        kind="fails",
        fails_with=[],
        needs=[],
        confirmed=False,
        p_value=1.0,
        items=round(weights[inside].sum()),
        other_items=round(weights[outside].sum()),
        error_rate=rate(cases.wrong, inside),
        other_error_rate=rate(cases.wrong, outside),
        hard_rate=rate(cases.hard, inside),
        other_hard_rate=rate(cases.hard, outside),
        examples=ids[examples].tolist(),
        passing=ids[_passing(cases, outside, depths, examples)].tolist(),
        wrong_examples=ids[examples[cases.wrong[examples]]].tolist(),
        mistaken_for=usual[0] if usual else None,
        estimated=bool(np.isnan(depths[members[cases.classes]]).any()),
        unseen=[count, round(rate(cases.wrong, new) * count) / count]
        if count and (inside & cases.seen).any()
        else None,
        shift=shares if both and abs(shares[0] - shares[1]) >= _SHIFTED else None,
    )


def _passing(cases: Cases, outside: np.ndarray, depths: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Typical items outside the slice, of the examples' own classes, so that the pictures differ in little else."""
    rows = np.flatnonzero(outside & ~cases.near)
    rows = rows[np.argsort(np.abs(depths[rows] - np.quantile(depths[rows], 0.25)))] if len(rows) else rows
    queues = {label: iter(rows[cases.classes[rows] == label]) for label in set(cases.classes[examples].tolist())}
    matched = [next(queues[label], -1) for label in cases.classes[examples].tolist()]
    return np.array([row for row in matched if row >= 0] or rows[:EXAMPLES], np.intp)


def whole_classes(cases: Cases, ids: np.ndarray) -> list[Finding]:
    """The finding that some classes fail as a whole, if they do. Unseen items speak for them, where there are any."""
    failing, p_value = failing_classes(cases)
    if not failing.any():
        return []
    unseen = np.sum(failing[cases.classes] & ~cases.seen) >= FEWEST_IN_SLICE
    part, ids = (cases.take(~cases.seen), ids[~cases.seen]) if unseen else (cases, ids)
    others = ~failing[part.classes]
    finding = replace(
        measured(part, ids, failing, np.zeros(len(part))),
        kind="class",
        confirmed=True,
        p_value=p_value,
        other_items=int(others.sum()),
        other_error_rate=float(part.wrong[others].mean()) if others.any() else 0.0,
        passing=ids[others & ~part.wrong][:EXAMPLES].tolist(),
    )
    return [finding]


@dataclass(frozen=True, eq=False)
class Wording:
    """Words the causes of one set of cases."""

    cases: Cases
    ids: np.ndarray
    descriptions: Descriptions | None
    half: np.ndarray
    explained: np.ndarray

    def finding(self, cause: Cause, depths: np.ndarray) -> tuple[Finding, np.ndarray]:
        """A cause's finding, and its attribute's depths turned so that the finding's own slice is at 0 or more."""
        sides, cases = cause.evidence.sides, self.cases
        rare = rare_sides(cases, depths[:, None])[:, 0]
        if np.count_nonzero(sides) == 1 and sides @ rare > 0:  # a class's rare side may be half of a shortcut
            sides = np.where(sides + rare == -sides.sum(), rare, sides)
        if cases.of_label is not None:  # misses and false alarms are told apart
            groups = [(int(sides[at]), np.arange(2) == at) for at in np.flatnonzero(sides)]
        else:
            groups = [(sign, sides == sign) for sign in (1, -1) if (sides == sign).any()]
        found = [(sign, self._side(cause, sign, members, sign * depths)) for sign, members in groups]
        found.sort(key=lambda side: -_excess(side[1]))
        # An attribute that is the class itself is no shortcut, even if only one of its sides shows that.
        alike = [side for side in found if side[1].kind == "resembles" and _is_worse(side[1])]
        sign, finding = alike[0] if alike else next(side for side in found if side[0] in cause.evidence.sides)
        opposite = [other for other_sign, other in found if other_sign != sign and _is_worse(other) and not alike]
        confirmed = cause.confirmed and not finding.near_misses  # without mistakes, nothing shows that it does worse
        reverse = replace(opposite[0], confirmed=confirmed) if opposite else None
        finding = replace(finding, confirmed=confirmed, reverse=reverse)
        if finding.reverse is not None and finding.kind == "fails":
            finding = replace(finding, kind="relies", relies=True)
        return finding, sign * depths

    def _side(self, cause: Cause, sign: int, members: np.ndarray, depths: np.ndarray) -> Finding:
        attribute, cases = cause.evidence.attribute, self.cases
        inside, outside = (members[cases.classes] & side for side in (depths >= 0, depths < 0))
        finding = replace(
            measured(cases, self.ids, members, depths, self.explained),
            confirmed=cause.confirmed,
            p_value=cause.evidence.p_value,
            contextual=is_shared(cases.classes, depths >= 0, depths < 0),
            agrees_with=self._agreeing(cause, sign),
        )
        if attribute.rules is not None:
            rule = attribute.rules[sign < 0]
            return replace(finding, condition=rule, fails_with=[rule.phrase])
        if self.descriptions is None:
            return finding
        if attribute.source == "words":
            shows, lacks = ([word] if word else [] for word in attribute.words[::sign])
        else:
            rows = members[cases.classes] & ~self.explained  # the examples come from these, so the words must fit them
            shows, lacks = (
                naming.name(self.descriptions, cases.classes, to * depths, rows, self.half) for to in (1, -1)
            )
            lacks = [word for word in lacks if word not in self.descriptions.lexicon.parts]
            if not shows and not lacks:
                shows, lacks = naming.name_by_contrast(self.descriptions, cases.classes, inside, outside)
        finding = replace(finding, fails_with=shows, needs=lacks, by_absence=bool(lacks) and not shows)
        resembles = finding.wordless and self._resembles(inside, outside, finding)  # water alone suggests "waterbird"
        return replace(finding, kind="resembles") if resembles else finding

    def _agreeing(self, cause: Cause, sign: int) -> list[str]:
        own, phrases = cause.evidence.attribute, dict[str, str]()
        for other in cause.agrees_with:
            assert other.rules is not None
            if own.rules is None or other.rules[0].name != own.rules[0].name:
                phrases.setdefault(other.rules[0].name, other.rules[orientation(own, other) * sign < 0].phrase)
        return list(phrases.values())

    def _resembles(self, inside: np.ndarray, outside: np.ndarray, finding: Finding) -> bool:
        """Whether the describer, which tells the classes by their names, mostly takes the slice for its rival too.

        It may favour one name, so what counts is how far the slice lies along the way from its class to the rival.
        """
        descriptions, cases = self.descriptions, self.cases
        if descriptions is None or finding.mistaken_for is None:
            return False
        rival, part = cases.names.index(finding.mistaken_for), cases.take(descriptions.described)
        scores = descriptions.along(descriptions.described, descriptions.lexicon.classes)
        leads = scores[:, [rival]] - scores
        usual = part.by_class @ leads / np.maximum(part.sizes, 1)[:, None]
        low, high = usual.diagonal()[part.classes], usual[rival, part.classes]
        way = (leads[np.arange(len(part)), part.classes] - low) / np.maximum(high - low, CLEAR / 2)
        ours, others = (way[side[descriptions.described]] for side in (inside, outside))
        return bool(len(ours) and len(others) and np.median(ours) - np.median(others) > 0.75)


def _is_worse(finding: Finding) -> bool:
    (rate, other_rate), small = finding.rates, finding.items <= LARGEST * (finding.items + finding.other_items)
    return small and finding.items * rate >= FEWEST_IN_SLICE / 2 and rate > WORSE * other_rate


def _excess(finding: Finding) -> float:
    """How many more of the slice's items fail than would at the others' rate."""
    return finding.items * (finding.hard_rate - finding.other_hard_rate)
