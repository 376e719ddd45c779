"""From attributes to causes: the slices that explain most failures, each spoken for by its plainest source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pcbm.audit.attributes import Attribute, goes_with_the_label, is_shared, likeness
from pcbm.audit.cases import Cases
from pcbm.audit.evidence import FALSE_ALARMS, KINDS_OF_SLICE, Evidence, weigh
from pcbm.audit.sources.modes import CLEAR_SHORTCUT, View

_ROUNDS = 3  # of new guesses, from the failures that are still unexplained
_MOST_CAUSES, _MOST_LEADS = 12, 3
_LEAD = 0.005  # the p-value, with no allowance for the other tests, from which a slice is worth a look
_SAME = 0.5  # the correlation from which two attributes are one cause
_NEW = 2 / 3  # the share of a mode's failures that earlier causes must leave unexplained
_DISTINCT = 0.2  # a mode's clarity; one skewed cluster can reach this
# A plainer source wins unless it explains far less. A measure is vague, and speaks anyway for a mode without a name.
_PLAINNESS = {"metadata": 2, "words": 1, "mode": 1, "cluster": 1, "measure": 0.1}
_NEARLY_THE_SAME = 0.8
_RARE = 0.1  # a group's size, against that of the rest


@dataclass(frozen=True, eq=False)
class Cause:
    evidence: Evidence
    confirmed: bool
    agrees_with: list[Attribute]  # rules that mark nearly the same items
    plainer: Evidence | None  # a related rule, to speak for a mode that has no name
    explained: np.ndarray  # marks the items in the slices of earlier causes
    by_doubt: bool = False  # it was found among the cases of `Cases.doubting`


def find_causes(
    cases: Cases, attributes: Sequence[Attribute], view: View, half: np.ndarray, tried: int, searches: int = 1
) -> tuple[list[Cause], int]:
    """The confirmed causes and then the leads, with the number of tests that were allowed for.

    Args:
        cases: the items.
        attributes: those that no mistake has had a part in drawing.
        view: where to seek modes.
        half: marks a half of the items that has whole groups.
        tried: how many attributes those were picked from.
        searches: how many such searches share the allowance, as the labels of multi-label data do.
    """
    pool = [*attributes, *view.natural_modes(), *view.clusters()]
    tried += len(pool) - len(attributes)
    unexplained, causes = np.ones(len(cases), bool), list[Cause]()

    def explain(cases: Cases, level: float, most: int, *, confirmed: bool = False, by_doubt: bool = False) -> int:
        nonlocal pool
        for count in range(most):
            weighed = weigh(cases, [one for one in pool if not by_doubt or _has_few_items(cases, one)], unexplained)
            standing = [one for one in weighed if one.p_value * (one.among if confirmed else 1) <= level]
            best = _best(cases, standing, unexplained, first=confirmed and not causes)
            if best is None:
                return count
            # Among few mistakes, a fragment of an attribute may pass the test that the whole of it narrowly fails.
            likely = [one for one in weighed if one.p_value <= _LEAD]
            better = (one for one in likely if merit(one) > merit(best) and one.is_worse(cases))
            wholes = [one for one in better if likeness(cases, one.attribute, best.attribute) >= _SAME]
            best = max([best, *wholes], key=merit)
            alike = {one: likeness(cases, one, best.attribute) for one in pool}
            rules = [one for one in pool if one.rules and alike[one] >= _NEARLY_THE_SAME]
            plainer = next((one for one in likely if one.attribute.rules and alike[one.attribute] >= _SAME), None)
            causes.append(Cause(best, confirmed, rules, plainer, ~unexplained, by_doubt))
            pool = [one for one in pool if alike[one] < (_NEARLY_THE_SAME if one.source == "metadata" else _SAME)]
            pool = [one for one in pool if not _same_scale(one, best.attribute)]
            unexplained[best.holds(cases)] = False
        return most

    for _ in range(_ROUNDS):
        guessed = list(view.modes_of_mistakes(unexplained, half))
        pool += [
            mode for mode in guessed if all(likeness(cases, mode, one.evidence.attribute) < _SAME for one in causes)
        ]
        tried += len(guessed)
        tests = max(tried, 1) * KINDS_OF_SLICE * searches
        if not explain(cases, FALSE_ALARMS / tests, _MOST_CAUSES - len(causes), confirmed=True):
            break
    # The model may have learnt a few unusual items by heart, but it is less sure of them.
    explain(cases.doubting(), FALSE_ALARMS / tests, _MOST_LEADS, by_doubt=True)
    # A lead may also be what sets the unseen items apart, though a model does worse on those in any case.
    explain(replace(cases, seen=np.zeros_like(cases.seen), hard=cases.wrong), _LEAD / searches, _MOST_LEADS)
    return causes, tests


def _best(cases: Cases, standing: Sequence[Evidence], unexplained: np.ndarray, *, first: bool) -> Evidence | None:
    """A slice must also be worse among all the items. Some mode always is, so a later one must be distinct and new."""
    for one in sorted(standing, key=merit, reverse=True):
        new = unexplained[one.holds(cases) & cases.hard].mean() >= _NEW and one.attribute.clarity >= _DISTINCT
        if (first or new or one.attribute.source != "mode") and one.is_worse(cases):
            return one
    return None


def _has_few_items(cases: Cases, attribute: Attribute) -> bool:
    """Whether it is a shortcut, with few counterexamples, or a group that is rare in every class."""
    if attribute.source == "cluster":
        inside, outside = attribute.depths >= 0, attribute.depths < 0
        return cases.counts @ inside <= _RARE * (cases.counts @ outside) and is_shared(cases.classes, inside, outside)
    return attribute.rules is None and attribute.clarity >= CLEAR_SHORTCUT and goes_with_the_label(cases, attribute)


def _same_scale(first: Attribute, second: Attribute) -> bool:
    """Whether both are bounds on the same end of one column or measure."""
    ends = {
        one.rules and one.rules[0].value is None and (one.rules[0].name, one.rules[0].at_most is None)
        for one in (first, second)
    }
    return len(ends) == 1 and all(ends)


def merit(evidence: Evidence) -> float:
    """A mode that blends a real attribute with being hard to classify predicts mistakes best, but describes nothing."""
    attribute = evidence.attribute
    return evidence.weight * _PLAINNESS[attribute.source] * float(np.clip(attribute.clarity, 0, 1)) ** 2
