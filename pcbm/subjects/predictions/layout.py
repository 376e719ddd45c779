"""Which columns of a table hold what. That is told from the header and the first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from embedstore.errors import InputError, listing, not_found, quoted
from embedstore.readers import Table
from embedstore.spelling import option
from pcbm.subjects.predictions.cells import listed_numbers, number, plain

DECISIONS = ("prediction", "predictions", "predicted", "predicted label", "predicted class", "pred", "y pred")
_SCORE = "probability|proba|prob|score|logit|confidence|conf|p"
_AFFIXES = [(f"{word} ", "") for word in _SCORE.split("|")] + [("", f" {word}") for word in _SCORE.split("|")]
_AFFIXED = re.compile(rf"(?:{_SCORE})[ _(:-]+(.+?)\)?|(.+?)[ _-]+(?:{_SCORE})", re.IGNORECASE)
_RANKED = re.compile(r"(?:top)?[ _]?([a-z]*?)[ _]?(\d+)[ _]?([a-z]*)")  # index_0, top1_label, prob_2
_RANKED_LABELS = ("", "index", "label", "class", "pred", "prediction")
_NO_CLASS = re.compile(rf"(?:max |top )?(?:{_SCORE})|loss|entropy|margin|weight|time|seconds|latency")
_SAMPLE = 200  # rows


@dataclass(frozen=True)
class Layout:
    decisions: str | None = None  # the column of predicted labels or their indexes
    scores: dict[str, str] = field(default_factory=dict)  # each class's column
    packed: str | None = None  # a column with all the scores in each cell
    ranked: dict[str, str] = field(default_factory=dict)  # the column of each of the top labels, with its score's

    @property
    def description(self) -> str:
        parts = [f"predicted labels from {quoted(self.decisions)}"] if self.decisions and not self.ranked else []
        if self.ranked:
            parts.append(
                f"the top labels from {listing(self.ranked, 3)}, with scores from {listing(self.ranked.values(), 3)}"
            )
        if self.packed:
            parts.append(f"a score for each class from {quoted(self.packed)}")
        if len(self.scores) == 1:
            parts += [f"the score of {quoted(label)} from {quoted(column)}" for label, column in self.scores.items()]
        elif self.scores:
            parts.append(f"scores for {len(self.scores):,} classes from {listing(self.scores.values(), 4)}")
        return " and ".join(parts)


def find_layout(
    table: Table,
    naming: Sequence[str],
    classes: Sequence[str],
    *,
    multilabel: bool,
    given_classes: bool,
    column: str | None,
    positive_class: str | None,
) -> Layout:
    """`classes` are the model's outputs in order if they were given, and otherwise the dataset's labels."""
    free = [name for name in table.columns if name not in naming]
    chosen = table.require(column) if column else table.find(*DECISIONS)
    if (ranked := _ranked(table, free)) and (column is None or chosen in ranked):
        return Layout(decisions=next(iter(ranked)), ranked=ranked)
    others = [name for name in free if name != chosen]
    scores = _by_name(table, others, classes) or (_by_index(table, others, classes) if given_classes else {})
    complete = len(scores) == len(classes) or (len(scores) == 1 and len(classes) == 2 and not multilabel)
    if chosen is None and not scores and len(free) == 1:
        chosen = free[0]
    decisions = chosen if chosen and not _holds_scores(table, chosen, classes) else None
    if scores and (decisions or not column) and (complete or (decisions is None and len(scores) > 1)):
        if not given_classes:
            scores |= _more_scores(table, scores, others, multilabel=multilabel, decided=decisions is not None)
        return Layout(decisions, scores)

    numeric = [
        name
        for name in ([chosen] if column and not decisions and chosen else free)
        if _holds_scores(table, name, classes)
    ]
    packed = [name for name in numeric if len(listed_numbers(table.sample.text(name)[0])) > 1]
    if len(packed) == 1 and (given_classes or not decisions):
        if not given_classes:
            raise InputError(
                f"{table.path.name} has several scores in each cell under {quoted(packed[0])}. Name their classes, in "
                f"order, with {option('classes')}."
            )
        return Layout(decisions, packed=packed[0])
    if len(numeric) == 1 and (len(classes) == 2 or positive_class) and (positive_class or not decisions):
        if positive_class is None:
            raise InputError(
                f"{table.path.name} has one score for each item, under {quoted(numeric[0])}. Whose probability is it? "
                f"Add {option('positive_class', classes[0])} or {option('positive_class', classes[1])}."
            )
        if positive_class not in classes:
            raise not_found("class", positive_class, classes)
        if len(classes) <= 2 or multilabel:
            return Layout(decisions, {positive_class: numeric[0]})
    if decisions:
        return Layout(decisions)
    missing = listing([label for label in classes if label not in scores], 4)
    raise InputError(
        f"{table.path.name} has no column of scores for {missing}, and none that is clearly of predicted labels. Name "
        f"each column of scores after its class, or choose among {listing(free)} with {option('prediction_column')}."
    )


def _sample(table: Table, column: str) -> np.ndarray:
    return np.array([number(cell) for cell in table.sample.text(column)[:_SAMPLE]])


def _holds_scores(table: Table, column: str, classes: Sequence[str] = ()) -> bool:
    """Whether its cells are numbers or lists of them, and neither labels nor all whole, as indexes are."""
    cells = [cell for cell in table.sample.text(column)[:_SAMPLE] if cell and cell not in classes]
    values = np.array([value for cell in cells for value in listed_numbers(cell)])
    finite = values[np.isfinite(values)]
    return bool(2 * len(finite) > len(values) and (finite % 1).any())


def _ranked(table: Table, columns: Sequence[str]) -> dict[str, str]:
    """Columns such as timm's index_0, prob_0, index_1, prob_1. Their numbers are ranks, and not classes."""
    families: dict[str, dict[int, str]] = {}
    for column in columns:
        if found := _RANKED.fullmatch(plain(column)):
            families.setdefault(found[1] + found[3], {})[int(found[2])] = column
    scores = next((families[word] for word in _SCORE.split("|") if word in families), {})
    for labels in (families[word] for word in _RANKED_LABELS if word in families):
        if labels.keys() != scores.keys() or _holds_scores(table, labels[min(labels)]):
            continue
        if (np.diff([_sample(table, scores[rank]) for rank in sorted(scores)], axis=0) <= 0).all():
            return {labels[rank]: scores[rank] for rank in sorted(labels)}
    return {}


def _by_name(table: Table, columns: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    """A column that spells the label exactly goes first, since "p_1" and "p_-1" differ only in punctuation."""
    exact, loose = set(columns), {_key(column): column for column in reversed(columns)}
    found: dict[str, str] = {}
    for label in classes:
        names = [label, *(before + label + after for before, after in _AFFIXES)]
        fitting = [spelt for name in names for spelt in (name, name.replace(" ", "_")) if spelt in exact]
        fitting = fitting or [loose[key] for key in map(_key, names) if _key(label) and key in loose]
        found |= {label: fitting[0]} if fitting else {}
    uses = Counter(found.values())
    if alike := [label for label, column in found.items() if uses[column] > 1]:
        raise InputError(
            f"{table.path.name} does not show which scores are for {listing(alike)}. Head each column with exactly "
            "its class's name."
        )
    return found


def _by_index(table: Table, columns: Sequence[str], classes: Sequence[str]) -> dict[str, str]:
    found = _by_name(table, columns, [str(at) for at in range(len(classes))])
    return {classes[int(at)]: column for at, column in found.items()}


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, plain(name)))


def _more_scores(
    table: Table, scores: dict[str, str], columns: Sequence[str], *, multilabel: bool, decided: bool
) -> dict[str, str]:
    """The columns of classes that the dataset has no item of. The model can still answer with those."""
    taken, affixed = set(scores.values()), all(_key(label) != _key(column) for label, column in scores.items())
    more = {}
    for column in columns:
        if column in taken or _NO_CLASS.fullmatch(plain(column.replace("_", " "))):
            continue
        found = _AFFIXED.fullmatch(column)
        if (found or not affixed) and _holds_scores(table, column):
            more[(found[1] or found[2]) if found and affixed else column] = column
    more = {label: column for label, column in more.items() if label not in scores}
    if not more or multilabel:
        return more if affixed else {}
    total = sum(_sample(table, column) for column in taken)
    if _are_one(total, len(scores)):
        return {}
    shares = {
        label: column
        for label, column in more.items()
        if 0 <= _sample(table, column).min() <= _sample(table, column).max() <= 1
    }
    if shares and _are_one(
        total + sum(_sample(table, column) for column in shares.values()), len(scores) + len(shares)
    ):
        return shares
    if len(scores) == 1 or decided:
        return {}
    if affixed:
        return more
    raise InputError(
        f"{table.path.name} does not show whether {listing(more, 4)} holds the scores of a class. Name the model's "
        f"classes with {option('classes')}, or remove what is none."
    )


def _are_one(totals: np.ndarray | int, terms: int) -> bool:
    """As far as probabilities that were rounded to two places can be."""
    return bool(np.nanmax(np.abs(totals - 1)) <= min(0.005 * terms + 1e-9, 0.05))
