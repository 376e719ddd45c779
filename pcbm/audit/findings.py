"""What an audit finds, and how it reads as a sentence."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

_WORDS_IN_A_SENTENCE, _CLASSES_IN_A_SENTENCE = 3, 4
FEW_ITEMS = 30  # a slice smaller than this is too small to learn from

# What the low and the high end of each measure are called. None is not worth trying. A tail is only relative.
ENDS: dict[str, tuple[str | None, str | None]] = {
    "brightness": ("darker than most", "brighter than most"),
    "sharpness": ("less sharp than most", None),
    "size": ("smaller than most", None),
    "greyscale": ("in colour", "greyscale"),
    "loudness": ("quieter than most", "louder than most"),
    "length": ("shorter than most", "longer than most"),
    "pitch": ("lower in pitch than most", "higher in pitch than most"),
    "tone": ("no steady tone sounds", "a steady tone sounds"),
}


@dataclass(frozen=True)
class Condition:
    """A measure or column that equals `value`, or lies beyond a bound. If `negated`, one that does not."""

    source: Literal["measure", "metadata"]
    name: str
    value: str | None = None
    at_most: float | None = None
    at_least: float | None = None
    negated: bool = False

    @property
    def phrase(self) -> str:
        if self.source == "measure":
            return f"{'not ' * self.negated}{ENDS[self.name][self.at_most is None]}"
        if self.value is not None:
            return f"{self.name} {'=≠'[self.negated]} {self.value}"
        if self.at_most is None:
            return f"{self.name} {'≥<'[self.negated]} {self.at_least:g}"
        return f"{self.name} {'≤>'[self.negated]} {self.at_most:g}"


@dataclass(frozen=True)
class Finding:
    """One cause of mistakes: a slice of some classes on which the model does worse.

    Attributes:
        label: the class, or None where the slice cuts across several. Its JSON key is `class`.
        classes: those several, unless they are all of them.
        kind: "fails" in the slice; "relies" on an attribute that goes with the label; the slice "resembles" another
            class; or a "class" fails as a whole.
        reverse: the other side of the same attribute, where other classes fail on that.
        fails_with: words for what the slice's items show, the most telling first.
        needs: words for what they lack. Both are empty where no word can be trusted.
        confirmed: the difference held on items that had no part in finding it, allowing for all that was tried.
        p_value: of that test, before the allowance.
        items, other_items: how many of the class's items are in the slice, and outside it.
        error_rate, other_error_rate: the share of each that the model gets wrong.
        hard_rate, other_hard_rate: likewise, counting its least certain training items too.
        examples: ids of items in the slice, mistakes first.
        passing: ids of items outside it that the model gets right.
        wrong_examples: those of `examples` that the model gets wrong.
        mistaken_for: the commonest wrong answer in the slice.
        relies: the attribute goes with the label, and each class fails on the side that is rare for it.
        absent: the slice is of items that lack the label, in multi-label data, so its mistakes are false alarms.
        by_absence: the sentence speaks of `needs`, since what the slice lacks says most.
        estimated: the counts and rates come from a sample.
        contextual: several classes have items on both sides, so the slice is no mere variety of one class.
        agrees_with: metadata values and plain causes that mark nearly the same items.
        condition: what marks the slice, where words do not.
        shift: where the splits differ in it, the slice's share of the training items and of the others.
        unseen: where the slice also has training items, the number of its others and the error rate on those.
        corrected: a person has drawn the slice again.
        number: the finding's place in its audit, from 1.
    """

    label: str | None
    kind: Literal["fails", "relies", "resembles", "class"]
    fails_with: list[str]
    needs: list[str]
    confirmed: bool
    p_value: float
    items: int
    other_items: int
    error_rate: float
    other_error_rate: float
    hard_rate: float
    other_hard_rate: float
    examples: list[str]
    passing: list[str]
    wrong_examples: list[str]
    mistaken_for: str | None = None
    relies: bool = False
    absent: bool = False
    by_absence: bool = False
    estimated: bool = False
    contextual: bool = True
    agrees_with: list[str] = field(default_factory=list)
    condition: Condition | None = None
    shift: list[float] | None = None
    corrected: bool = False
    number: int = 0
    classes: list[str] = field(default_factory=list)
    unseen: list[float] | None = None
    reverse: "Finding | None" = field(default=None, repr=False)

    def __repr__(self) -> str:
        return f"Finding({self.number}, {self.sentence!r}{'' if self.confirmed else ', not confirmed'})"

    @property
    def subject(self) -> str:
        if self.label is not None:
            return f"not {self.label}" if self.absent else self.label
        *first, last = self.classes or ["Any class"]
        if len(first) >= _CLASSES_IN_A_SENTENCE:
            first, last = first[: _CLASSES_IN_A_SENTENCE - 1], f"{len(first) + 2 - _CLASSES_IN_A_SENTENCE} more classes"
        return f"{', '.join(first)} and {last}" if first else last

    @property
    def sides(self) -> list["Finding"]:
        """This slice, and its reverse if it has one."""
        return [self] if self.reverse is None else [self, self.reverse]

    @property
    def wordless(self) -> bool:
        """The slice is real, but no word is known to be true of it."""
        return not self.fails_with and not self.needs and self.kind != "class"

    @property
    def where(self) -> str:
        """The slice in words, such as "with forest, jungle or leaves"."""
        if self.kind == "class":
            return "as a whole"
        if self.condition is not None:
            return f"{'when' if self.condition.source == 'measure' else 'where'} {self.condition.phrase}"
        if self.wordless:
            return f"like the examples of finding {self.number}"
        return f"without {either(self.needs)}" if self.by_absence else f"with {either(self.fails_with)}"

    @property
    def near_misses(self) -> bool:
        """The slice has too few mistakes to quote, so its least certain items stand in."""
        few = self.error_rate * self.items < 3 or self.error_rate <= self.other_error_rate
        return few and self.hard_rate > self.error_rate

    @property
    def rates(self) -> tuple[float, float]:
        """The shares that the sentence quotes, inside the slice and outside it."""
        return (self.hard_rate, self.other_hard_rate) if self.near_misses else (self.error_rate, self.other_error_rate)

    @property
    def size(self) -> str:
        return f"{'about ' if self.estimated else ''}{self.items:,} items"

    @property
    def sentence(self) -> str:
        if self.kind == "class":
            others = f", against {percent(self.other_error_rate)} for other classes" if self.other_items else ""
            return f"{self.subject}: {percent(self.error_rate)} wrong as a whole{others}"
        rates, outcome = self.rates, "wrong or least certain" if self.near_misses else "wrong"
        where = "in a slice that no word describes" if self.wordless else self.where
        return f"{self.subject}: {percent(rates[0])} {outcome} {where}, {percent(rates[1])} otherwise"

    @property
    def remarks(self) -> list[str]:
        """What else is known, a sentence each."""
        remarks = ["Look at the examples to see what they share."] if self.wordless else []
        if self.kind == "resembles":
            remarks.append(f"These look like the class {self.mistaken_for}. Check their labels first.")
        elif self.mistaken_for:
            remarks.append(f"Most often they are taken for {self.mistaken_for}.")
        if self.unseen:
            count, rate = self.unseen
            remarks.append(
                f"The model was not trained on {count:,.0f} of them, and is wrong on {percent(rate)} of those."
            )
        if self.shift:
            trained, others = map(percent, self.shift)
            remarks.append(f"The slice holds {trained} of the class's training items, and {others} of its others.")
        if self.needs and self.fails_with and not self.condition:
            remarks.append(f"The others mostly show {either(self.needs)}.")
        if self.agrees_with:
            remarks.append(f"Nearly the same items are marked by: {'; '.join(self.agrees_with)}.")
        if self.items < FEW_ITEMS and self.kind in ("fails", "relies"):
            remarks.append(f"The slice has only {self.items} items, so collect more like them.")
        return remarks

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        words = {"sentence": self.sentence, "where": self.where, "remarks": self.remarks}
        fields["reverse"] = self.reverse and self.reverse.to_dict()
        return {"number": fields.pop("number"), "class": fields.pop("label"), **words, **fields}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        fields = {name: value for name, value in saved.items() if name in cls.__dataclass_fields__}
        condition = saved["condition"] and Condition(**saved["condition"])
        reverse = saved.get("reverse") and cls.from_dict(saved["reverse"])
        return cls(**{**fields, "label": saved["class"], "condition": condition, "reverse": reverse})

    def numbered(self, number: int) -> Self:
        return replace(self, number=number, reverse=self.reverse and self.reverse.numbered(number))


def either(words: list[str]) -> str:
    *others, last = words[:_WORDS_IN_A_SENTENCE]
    return f"{', '.join(others)} or {last}" if others else last


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"
