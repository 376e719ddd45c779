"""A concept's report card, and the verdict that follows from it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from embedstore.core import Hit
from embedstore.errors import listing
from pcbm.concepts.likeness import ClassName, FollowedClass, Neighbour
from pcbm.concepts.separation import Separation, WithinClass
from pcbm.concepts.verification import Verification
from pcbm.core.brief import brief

Verdict = Literal["fails", "doubtful", "unverified", "sound"]
VERDICTS: tuple[Verdict, ...] = ("fails", "doubtful", "unverified", "sound")  # the worst first

FAILING_AUROC = 0.6
SOUND_AUROC = 0.7
DUPLICATE = 0.95  # correlation
FOLLOWING_AUROC = 0.95
_FOLLOWING_CORRELATION = 0.5  # under it, a feature picks out a rare class among much else
STABLE = 1 / 3  # between CAVs of half the examples; by Spearman and Brown, CAVs of them all would agree by 0.5
_MIRRORED_AUROC = 0.85  # a concept that misses within classes is said to mirror one that it detects this well
_HINTS = ("name", "stability", "duplicate")  # the checks that measure nothing of the concept itself
_CORRECT = "Correct it by marking items that it gets wrong."


@dataclass(frozen=True)
class Finding:
    check: str  # "auroc", "marks", "within class", "class", "name", "stability" or "duplicate"
    verdict: Verdict
    text: str
    step: str = ""  # what can clear a doubt, or mend a failure


@brief
@dataclass(frozen=True, kw_only=True)
class Card:
    """What the data says of one concept. None marks what could not be judged, and a finding says why."""

    bank: str
    name: str
    kind: str  # how the concept was made: "cav", "text", "random", …
    verdict: Verdict = "unverified"
    summary: str = ""
    findings: tuple[Finding, ...] = ()  # the worst first
    matched: tuple[str, ...] = ()  # the labels or attributes that say where it is present
    separation: Separation | None = None
    unmeasured: str | None = None  # why there is no separation
    fitted_auroc: float | None = None  # a CAV's own, on the examples held out when it was fitted
    held_out: int = 0  # how many those were
    marked: Verification | None = None  # by a person's marks, as the workbench collects them
    within_class: WithinClass | None = None
    same_as_class: str | None = None  # the class whose items are exactly those that show the concept
    spans: tuple[str, ...] = ()  # the classes that are known to have it, by labels or marks, where there are several
    examples_class: str | None = None  # the class that sets a CAV's positive examples apart from its negatives
    among_classmates: float | None = None  # the AUROC of those positives against the other items of that class
    follows: FollowedClass | None = None
    class_name: ClassName | None = None
    class_text: Neighbour | None = None  # the closest class name as text, where the store has those vectors
    stability: float | None = None  # a CAV's
    neighbours: tuple[Neighbour, ...] = ()
    top: tuple[Hit, ...] = ()
    bottom: tuple[Hit, ...] = ()

    @property
    def auroc(self) -> float | None:
        """On items that the concept was not fitted on."""
        return self.separation.auroc if self.separation else self.fitted_auroc

    @property
    def suspected_class(self) -> str | None:
        """The class that it follows so closely that it may detect nothing else, where no label can tell."""
        if self.separation or self.spans or not self.follows or self.follows.label in self.matched:
            return None
        return self.follows.label if any(_following(self)) else None

    @property
    def high_classes(self) -> tuple[str, ...]:
        """The classes that it scores highest. Verifying it takes items from each."""
        return (self.follows.label, *self.follows.alike) if self.follows and self.follows.alike else ()

    @property
    def duplicates(self) -> list[str]:
        return [other.name for other in self.neighbours if other.correlation >= DUPLICATE]


def judged(card: Card, *, explaining: bool = False) -> Card:
    """The card with its findings and verdict. A concept that is `explaining` the classes may not be one of them."""
    found = [*_naming(card, explaining), *_detection(card), *_class_dependence(card), *_robustness(card)]
    if card.marked:  # the marks answer what a missing label left open
        found = [finding for finding in found if card.separation or finding.verdict != "unverified"]
        if card.marked.verdict == "sound":
            found = [finding for finding in found if not _settled_by_marks(card, finding)]
        found.append(Finding("marks", card.marked.verdict, card.marked.text))
    if _confirmed(card, found):  # measured truth outranks what only hints at a fault
        found = [
            replace(one, verdict="sound") if one.check in _HINTS and one.verdict != "fails" else one for one in found
        ]
    found = [one if one.verdict == "sound" else replace(one, step=_step(card, one)) for one in found]
    findings = tuple(
        sorted(found, key=lambda one: (VERDICTS.index(one.verdict), one.check in _HINTS, one.check != "marks"))
    )
    summary = f"{findings[0].text} {findings[0].step}".strip()
    return replace(card, findings=findings, verdict=findings[0].verdict, summary=summary)


def _settled_by_marks(card: Card, finding: Finding) -> bool:
    assert card.marked is not None
    if finding.check == "class":  # it finds a part of the class that it follows
        return card.marked.within is not None
    return finding.check == "auroc" and card.separation is None  # which came from a few held-out examples


def _confirmed(card: Card, found: list[Finding]) -> bool:
    """Whether labels or a person's marks show that it finds the concept."""
    sound = {finding.check for finding in found if finding.verdict == "sound"}
    return "marks" in sound or ("auroc" in sound and card.separation is not None)


def _step(card: Card, finding: Finding) -> str:
    if finding.check == "marks":
        return "" if finding.verdict != "fails" else _CORRECT
    if finding.check == "name" and finding.verdict == "fails":
        return "Leave it out."
    if finding.check == "duplicate":
        return "Keep one of them, or verify it by marking items."
    if finding.check == "stability":
        return "Give it more examples, or verify it by marking items."
    if card.separation and finding.verdict != "unverified":
        return _CORRECT
    label = card.examples_class or card.suspected_class or card.same_as_class
    if finding.check == "class" and label:
        return f"Mark items of {label!r} that lack it, or items of other classes that have it."
    return "Verify it by marking items." if finding.verdict != "fails" else _CORRECT


def _grade(area: float, high: float) -> Verdict:
    """Failing takes evidence: an interval that reaches a sound AUROC leaves only a doubt."""
    if area >= SOUND_AUROC:
        return "sound"
    return "fails" if area < FAILING_AUROC and high < SOUND_AUROC else "doubtful"


def _luck(items: int) -> float:
    """How far chance alone moves an AUROC on this many items, half of them positives, in 19 of 20 cases."""
    return 1.96 * math.sqrt((items + 1) / 3) / max(items, 1)


def _naming(card: Card, explaining: bool) -> Iterator[Finding]:
    name, text = card.class_name, card.class_text
    if card.kind == "random":
        yield Finding("name", "fails", "It is a random direction, and stands for nothing.")
    elif name and name.spelling == 1:
        if explaining:
            yield Finding("name", "fails", f"It is the class {name.label!r} itself, so it explains nothing.")
    elif name and name.contained and name.label not in card.matched:
        yield Finding("name", "doubtful", f"Its name contains that of the class {name.label!r}.")
    elif text and text.correlation >= DUPLICATE and text.name not in card.matched:
        message = f"It acts just like the name of the class {text.name!r} (correlation {text.correlation:.2f})."
        yield Finding("name", "doubtful", message)


def _detection(card: Card) -> Iterator[Finding]:
    if card.auroc is None:
        yield Finding("auroc", "unverified", f"{card.unmeasured} Judge it by its top items.")
        return
    verdict = _grade(card.auroc, card.separation.interval[1] if card.separation else card.auroc + _luck(card.held_out))
    how = {"sound": "finds", "doubtful": "only weakly finds", "fails": "does not find"}[verdict]
    which = "unseen items" if card.separation else "its own held-out examples"
    yield Finding("auroc", verdict, f"It {how} the concept on {which} (AUROC {card.auroc:.2f}).")


def _class_dependence(card: Card) -> Iterator[Finding]:
    within, follows = card.within_class, card.follows
    if within and card.auroc is not None:
        verdict, figure = _grade(within.auroc, within.interval[1]), f"(AUROC {within.auroc:.2f})"
        if verdict == "sound":
            yield Finding("within class", verdict, f"It still finds it among items of one class {figure}.")
        elif follows and follows.label not in card.matched and follows.auroc >= _MIRRORED_AUROC:
            text = (
                f"It mirrors the class {follows.label!r} (AUROC {follows.auroc:.2f}), and among items of one class it "
                f"barely finds the concept {figure}."
            )
            yield Finding("within class", "fails" if within.interval[1] < SOUND_AUROC else verdict, text)
        else:
            yield Finding("within class", verdict, f"Among items of one class it barely finds the concept {figure}.")
    elif card.same_as_class:
        if card.same_as_class not in card.matched:
            text = f"It is present in exactly the class {card.same_as_class!r}, so here it only mirrors that class."
            yield Finding("class", "fails", text)
    elif card.examples_class and card.examples_class not in card.matched:
        yield _examples_of_one_class(card.examples_class, card.among_classmates)
    elif card.spans and card.auroc is not None:
        yield Finding("within class", "sound", f"It spans the classes {listing(card.spans, 4)}.")
    else:
        if card.separation:
            text = "No class has enough items with and without it, so it may detect only the classes that have it."
            yield Finding("within class", "unverified", text)
        elif card.auroc is not None:
            yield Finding("within class", "unverified", f"{card.unmeasured} It may fire on something else here.")
        if follows and follows.label not in card.matched:
            yield from _following(card)


def _examples_of_one_class(label: str, area: float | None) -> Finding:
    if area is None:
        text = f"Its positive examples are of the class {label!r}, which has too few other items to compare them with."
        return Finding("within class", "unverified", text)
    figure = f"from the other items of that class (AUROC {area:.2f})"
    if area >= SOUND_AUROC:
        return Finding("within class", "sound", f"It picks out a part of {label!r}: it tells its examples {figure}.")
    if area >= FAILING_AUROC:
        return Finding("class", "doubtful", f"Its examples are of {label!r}, and it only weakly tells them {figure}.")
    return Finding("class", "fails", f"It mirrors the class {label!r}: it does not tell its examples {figure}.")


def _following(card: Card) -> Iterator[Finding]:
    follows = card.follows
    if not follows or follows.alike or follows.auroc < FOLLOWING_AUROC or follows.correlation < _FOLLOWING_CORRELATION:
        return
    figures = f"(AUROC {follows.auroc:.2f} for the class, correlation {follows.correlation:.2f} with its direction)"
    if follows.correlation >= DUPLICATE:
        yield Finding("class", "fails", f"It mirrors the class {follows.label!r} {figures}.")
    else:
        yield Finding("class", "doubtful", f"It follows the class {follows.label!r} closely {figures}.")


def _robustness(card: Card) -> Iterator[Finding]:
    if card.stability is not None:
        verdict: Verdict = "sound" if card.stability >= STABLE else "doubtful"
        how = "agree" if verdict == "sound" else "disagree"
        yield Finding("stability", verdict, f"CAVs from halves of its examples {how} ({card.stability:.2f}).")
    if card.duplicates:
        text = f"It is a near-duplicate of {listing(card.duplicates, 3)}, so a weight may land on either."
        yield Finding("duplicate", "doubtful", text)
