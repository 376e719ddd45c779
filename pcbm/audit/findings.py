"""What an audit finds, and how it reads as a sentence."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from pcbm.audit.conditions import Condition

_WORDS_IN_A_SENTENCE = 3
FEW_ITEMS = 30  # a slice smaller than this is too small to learn from


@dataclass(frozen=True)
class Finding:
    """A slice of one class, or of all, on which the model does worse.

    Attributes:
        label: the class, or None where the slice cuts across all of them. Its JSON key is `class`.
        kind: "fails" in the slice; "relies" on what the slice lacks; or the slice "resembles" another class.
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
        relies: items of other classes that show the words of `needs` are drawn towards this class.
        absent: the slice is of items that lack the label, in multi-label data, so its mistakes are false alarms.
        by_absence: the sentence speaks of `needs`, since what the slice lacks says most.
        estimated: the counts and rates come from a sample.
        contextual: the slice is marked by a setting, a plain cause or metadata, and not by a variety of the class.
        agrees_with: metadata values and plain causes that mark nearly the same items.
        condition: what marks the slice, where words do not.
        shift: where the words tell the splits apart, the slice's share of the training items and of the others.
        corrected: a person has drawn the slice again.
        number: the finding's place in its audit, from 1.
    """

    label: str | None
    kind: Literal["fails", "relies", "resembles"]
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

    def __repr__(self) -> str:
        return f"Finding({self.number}, {self.sentence!r}{'' if self.confirmed else ', not confirmed'})"

    @property
    def subject(self) -> str:
        return "Any class" if self.label is None else f"not {self.label}" if self.absent else self.label

    @property
    def wordless(self) -> bool:
        """The slice is real, but the words that drew it are probably not true of it."""
        return not self.fails_with and not self.needs

    @property
    def where(self) -> str:
        """The slice in words, such as "with forest, jungle or leaves"."""
        if self.condition is not None:
            return f"{'when' if self.condition.source == 'measure' else 'where'} {self.condition.phrase}"
        if self.wordless:
            return f"like the examples of finding {self.number}"
        return f"without {either(self.needs)}" if self.by_absence else f"with {either(self.fails_with)}"

    @property
    def near_misses(self) -> bool:
        """The slice has too few mistakes to quote, so its least certain items stand in."""
        return self.error_rate * self.items < 3 and self.hard_rate > self.error_rate

    @property
    def rates(self) -> tuple[float, float]:
        """The shares that the sentence quotes, inside the slice and outside it."""
        return (self.hard_rate, self.other_hard_rate) if self.near_misses else (self.error_rate, self.other_error_rate)

    @property
    def size(self) -> str:
        return f"{'about ' if self.estimated else ''}{self.items:,} items"

    @property
    def sentence(self) -> str:
        if (
            self.shift
            and self.relies
            and (self.error_rate * self.items < 3 or self.error_rate <= self.other_error_rate)
        ):
            return f"{self.subject}: relies on {either(self.needs)}, but is not yet clearly worse {self.where}"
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
        if self.shift:
            trained, others = map(percent, self.shift)
            remarks.append(f"The slice holds {trained} of the class's training items, and {others} of its others.")
        if self.relies:
            remarks.append(
                f"The model relies on {either(self.needs)} for {self.label}: with those, other items score higher "
                f"as {self.label} too."
            )
        if self.agrees_with:
            remarks.append(f"Nearly the same items are marked by: {'; '.join(self.agrees_with)}.")
        if self.items < FEW_ITEMS and self.kind != "resembles":
            remarks.append(f"The slice has only {self.items} items. Collect more of {self.subject} {self.where}.")
        return remarks

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        words = {"sentence": self.sentence, "where": self.where, "remarks": self.remarks}
        return {"number": fields.pop("number"), "class": fields.pop("label"), **words, **fields}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        fields = {name: value for name, value in saved.items() if name in cls.__dataclass_fields__}
        condition = saved["condition"] and Condition(**saved["condition"])
        return cls(**{**fields, "label": saved["class"], "condition": condition})


def either(words: list[str]) -> str:
    *others, last = words[:_WORDS_IN_A_SENTENCE]
    return f"{', '.join(others)} or {last}" if others else last


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"
