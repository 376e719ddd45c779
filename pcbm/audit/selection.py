"""From candidate slices to findings: which to report, of what kind, and in what order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pcbm.audit.cases import standardized
from pcbm.audit.descriptions import Descriptions
from pcbm.audit.evidence import FALSE_ALARMS, by_order, excess
from pcbm.audit.findings import Finding
from pcbm.audit.search import Candidate
from pcbm.core.tasks import Task
from pcbm.stats.ranking import auroc

EXAMPLES = 10
_LEAD = 0.01  # a slice that is not confirmed is still shown if it stands out this much on the items that found it
_STANDS_OUT = 2.5  # in standard errors, beyond the earlier slices of the class
_MOST_LEADS = 12
_SAME_ITEMS = 0.85  # the AUROC with which a theme's score must tell a condition's items for the two to be merged
_RELIANCE = 0.2  # the correlation, among other classes' items, between the words' score and the class's logit


@dataclass(frozen=True, eq=False)
class Outputs:
    """What the model said of the audited items."""

    task: Task
    ids: np.ndarray
    truth: np.ndarray  # items × classes
    logits: np.ndarray  # items × the task's rows
    in_training: np.ndarray  # marks the items that it may have been trained on


def select(
    candidates: Sequence[Candidate], tests: int, outputs: Outputs, descriptions: Descriptions | None
) -> list[tuple[Finding, Candidate]]:
    """Confirmed findings, the worst first, and then a few leads. `tests` is the number of tests that were made."""
    level = FALSE_ALARMS / max(tests, 1)
    shifts = {one for one in candidates if one.theme and one.theme.shifted and _relies(one, outputs, descriptions)}
    candidates = [one if one in shifts else _among_unseen(one) for one in candidates]
    clear = [one for one in candidates if one.strength >= _STANDS_OUT and excess(one.cases, one.inside) <= _LEAD]
    confirmed = [one for one in clear if one.p_value <= level]
    confirmed = [one for one in confirmed if not _covered(one, confirmed)]
    leads = [one for one in clear if one.theme and one.cases.label and one.p_value > level]
    leads += [one for one in candidates if one in shifts and one not in clear]  # mistakes that are waiting to happen
    leads = sorted(leads, key=lambda one: -one.strength)[:_MOST_LEADS]
    kept, echoes = _merged(confirmed)
    kept = [one for one in kept if not _echoes_stronger(one, kept, level)]
    pairs = []
    for candidate in (*kept, *leads):
        finding = _finding(candidate, candidate in kept, outputs, descriptions)
        worse = finding.error_rate > finding.other_error_rate or not finding.other_error_rate
        if (worse or candidate in shifts) and (finding.confirmed or not finding.wordless):
            pairs.append((replace(finding, agrees_with=echoes.get(candidate, [])), candidate))
    pairs.sort(key=lambda pair: (not pair[0].confirmed, pair[0].kind == "resembles", -pair[1].strength))
    return [(replace(finding, number=number), candidate) for number, (finding, candidate) in enumerate(pairs, 1)]


def _among_unseen(candidate: Candidate) -> Candidate:
    """A model does better on its training items whatever they show, so a shift must tell among the others too."""
    if candidate.theme is None or not candidate.theme.shifted:
        return candidate
    unseen = candidate.cases.unseen
    p_value = by_order(candidate.cases.take(unseen), candidate.scores[unseen])
    return replace(candidate, p_value=max(candidate.p_value, p_value))


def _covered(candidate: Candidate, confirmed: Sequence[Candidate]) -> bool:
    """A condition that harms one class is reported for that class, and one that harms several is reported once."""
    if candidate.condition is None:
        return False
    alike = [one for one in confirmed if one.condition and one.condition.phrase == candidate.condition.phrase]
    classes = sum(one.cases.label is not None for one in alike)
    return classes == 1 if candidate.cases.label is None else 1 < classes < len(alike)


def _echoes_stronger(candidate: Candidate, confirmed: Sequence[Candidate], level: float) -> bool:
    """Whether a slice says nothing outside stronger ones: the sea is also blurred and bright."""
    explained = [one.cases.rows[one.inside] for one in confirmed if _outranks(one, candidate)]
    rest = ~np.isin(candidate.cases.rows, np.concatenate([np.zeros(0, int), *explained]))
    return not rest.all() and excess(candidate.cases.take(rest), candidate.inside[rest]) > level


def _outranks(first: Candidate, second: Candidate) -> bool:
    ours, theirs = first.cases, second.cases
    if ours.absent != theirs.absent or any(one.theme and one.theme.rival for one in (first, second)):
        return False
    if None not in (ours.label, theirs.label) and ours.label != theirs.label:
        return False
    if first.theme and second.theme:  # the themes of one class were already told apart
        return ours.label is not None and theirs.label is None
    return first.strength > second.strength


def _merged(confirmed: Sequence[Candidate]) -> tuple[list[Candidate], dict[Candidate, list[str]]]:
    """A condition that marks the same items as some words is named beside them, not reported again."""
    kept, echoes = [], dict[Candidate, list[str]]()
    for candidate in confirmed:
        twin = next((one for one in confirmed if _tells(one, candidate)), None)
        if twin is None or candidate.condition is None:
            kept.append(candidate)
        else:
            echoes.setdefault(twin, []).append(candidate.condition.phrase)
    return kept, echoes


def _tells(words: Candidate, other: Candidate) -> bool:
    same_class = (words.cases.label, words.cases.absent) == (other.cases.label, other.cases.absent)
    if words.theme is None or other.condition is None or not same_class:
        return False
    _, ours, theirs = np.intersect1d(words.cases.rows, other.cases.rows, return_indices=True)
    inside, outside = words.scores[ours][other.inside[theirs]], words.scores[ours][~other.inside[theirs]]
    if not len(inside) or not len(outside):
        return False
    if other.condition.source == "measure" and other.strength > words.strength:
        return False  # the plain cause is the better account
    return auroc(inside, outside) >= _SAME_ITEMS


def _finding(candidate: Candidate, confirmed: bool, outputs: Outputs, descriptions: Descriptions | None) -> Finding:
    cases, inside, theme = candidate.cases, candidate.inside, candidate.theme
    rival = _commonest_mistake(candidate, outputs)
    kind: Literal["fails", "relies", "resembles"] = "fails"
    fails_with, needs = [candidate.condition.phrase] if candidate.condition else [], list[str]()
    relies, contextual = False, True
    if theme is not None and descriptions is not None:
        fails_with, needs = theme.true_words(cases, descriptions)
        contextual = theme.shifted or (theme.is_setting(descriptions) and bool(fails_with or needs))
        relies = bool(needs) and _relies(candidate, outputs, descriptions)
        if theme.rival is not None:
            kind, rival = "resembles", theme.rival
        elif relies and not fails_with:
            kind = "relies"

    # The clearest cases first: a mistake counts for as much as one standard deviation of the slice's score.
    depth = standardized(candidate.scores - candidate.scores.mean())
    examples = np.flatnonzero(inside)[np.argsort(-(depth + cases.wrong)[inside], kind="stable")][:EXAMPLES]
    passes = ~inside & ~cases.hard
    passing = np.flatnonzero(passes)[np.argsort((depth - standardized(cases.margins))[passes], kind="stable")]
    return Finding(
        label=cases.label,
        kind=kind,
        fails_with=fails_with,
        needs=needs,
        confirmed=confirmed,
        p_value=candidate.p_value,
        items=round(cases.weights[inside].sum()),
        other_items=round(cases.weights[~inside].sum()),
        error_rate=cases.error_rate(inside),
        other_error_rate=cases.error_rate(~inside),
        hard_rate=float(np.average(cases.hard[inside], weights=cases.weights[inside])),
        other_hard_rate=float(np.average(cases.hard[~inside], weights=cases.weights[~inside])),
        examples=outputs.ids[cases.rows[examples]].tolist(),
        passing=outputs.ids[cases.rows[passing[:EXAMPLES]]].tolist(),
        wrong_examples=outputs.ids[cases.rows[examples[cases.wrong[examples]]]].tolist(),
        mistaken_for=rival,
        relies=relies,
        absent=cases.absent,
        by_absence=bool(needs) and not fails_with,
        estimated=bool((cases.weights > 1).any()),
        contextual=contextual,
        condition=candidate.condition,
        shift=_shares_by_split(candidate) if theme is not None and theme.shifted else None,
    )


def _shares_by_split(candidate: Candidate) -> list[float]:
    cases = candidate.cases
    return [float(np.average(candidate.inside, weights=cases.weights * rows)) for rows in (~cases.unseen, cases.unseen)]


def _commonest_mistake(candidate: Candidate, outputs: Outputs) -> str | None:
    if outputs.task.kind == "multilabel" or candidate.cases.label is None:
        return None
    rows = candidate.cases.rows[candidate.inside & candidate.cases.wrong]
    answers = Counter(outputs.task.decode(outputs.task.decide(outputs.logits[rows])))
    return answers.most_common(1)[0][0][0] if answers else None


def _relies(candidate: Candidate, outputs: Outputs, descriptions: Descriptions | None) -> bool:
    """Whether what the slice lacks raises the class's logit on other classes' items too."""
    theme, label, task = candidate.theme, candidate.cases.label, outputs.task
    if theme is None or descriptions is None or not theme.needs or label is None or candidate.cases.absent:
        return False
    rows = np.flatnonzero(descriptions.described & ~outputs.truth[:, task.index(label)])
    if len(rows) < 20:
        return False
    logits = task.by_class(outputs.logits[rows])
    pull = logits[:, task.index(label)] - (logits.mean(axis=1) if task.kind == "multiclass" else 0)
    shown = descriptions.of_words(rows, list(theme.needs)).mean(axis=1)
    # Only items of one class and split are compared, since the model is surer of those that it was trained on.
    others = replace(candidate.cases, classes=2 * outputs.truth[rows].argmax(axis=1) + outputs.in_training[rows])
    correlation = float(np.mean(standardized(others.centred(pull)) * standardized(others.centred(shown))))
    return correlation >= max(_RELIANCE, 3 / np.sqrt(len(rows)))
