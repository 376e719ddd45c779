"""Rules that a model must keep, for continuous integration."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, Unpack

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from embedstore.errors import InputError, counted, listing, quoted
from pcbm.core.brief import brief
from pcbm.core.frames import Library, columns_of, frame
from pcbm.core.options import with_defaults
from pcbm.scoring.compare import Difference, differences, informed, paired
from pcbm.scoring.options import CheckOptions
from pcbm.scoring.slicing import Slicer
from pcbm.stats import metrics
from pcbm.stats.slices import Slices, SliceScore, worst
from pcbm.subjects.columns import column_names
from pcbm.subjects.opening import named_subject, open_subject
from pcbm.subjects.scored import ScoredItems, scored_items
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike


Share = Annotated[float, Field(ge=0, le=1)]
Judged = TypeVar("Judged", SliceScore, Difference)


class Rules(BaseModel):
    """The keys of a rules file. A misspelt one is refused, or its rule would pass unseen."""

    model_config = ConfigDict(extra="forbid", strict=True)

    dataset: str | None = None
    split: Literal["train", "val", "test", "all"] = "test"
    by: str | list[str] = []  # metadata columns that make slices
    audit: str | None = None  # a saved audit whose findings make slices
    trained_on: str | list[str] | None = None  # of the model and the baseline, where they come from outside
    min_items: int | None = Field(None, ge=1)  # a smaller slice is not judged; by default, one item fails no slice
    min_score: Share | None = None  # accuracy, AUROC or mean average precision, as the task has it
    min_accuracy: Share | None = None
    min_worst_slice: Share | None = None
    baseline: str | None = None  # a stored model, a checkpoint or a table of predictions
    max_drop: Share | None = None  # of any slice against the baseline; by default, any clear drop fails


@dataclass(frozen=True)
class Verdict:
    rule: str
    ok: bool
    value: float
    limit: float | None
    detail: str


@brief
@dataclass(frozen=True)
class Checked:
    ok: bool
    subject: str
    dataset: str
    split: str
    items: int
    rules: list[Verdict]
    caveats: list[str]

    def to_frame(self, library: Library | None = None) -> Any:
        """A row for each rule. The library is as for `Audit.to_frame`."""
        return frame(columns_of(self.rules, ("rule", "ok", "value", "limit", "detail")), library)


def check(
    store: "StoreLike", rules: str | Path | Rules, *, baseline: Subject | None = None, **given: Unpack[CheckOptions]
) -> Checked:
    """Hold a model to floors for its score and its worst slice, and to a baseline.

    Args:
        store: local or served.
        rules: a TOML file with the keys of `Rules`. A baseline's path starts from that file's folder.
        baseline: in place of the one that the rules name.
        **given: the model to check.

    Returns:
        Each rule's verdict. `ok` is true if all of them hold.

    Raises:
        InputError: the file has an unknown key, a bad value, or no rule. Or it is unknown whether the model was
            trained on the items.
    """
    folder = Path() if isinstance(rules, Rules) else Path(rules).parent
    rules = rules if isinstance(rules, Rules) else read_rules(Path(rules))
    if (rules.min_score, rules.min_accuracy, rules.min_worst_slice, baseline or rules.baseline) == (None,) * 4:
        raise InputError("There is no rule to check. Set min_score, min_accuracy, min_worst_slice or baseline.")
    if rules.max_drop is not None and (baseline or rules.baseline) is None:
        raise InputError("max_drop needs a baseline to drop from. Name a model, checkpoint or table as baseline.")
    options = with_defaults(CheckOptions, given)
    options["trained_on"] = options["trained_on"] or rules.trained_on
    subjects = [open_subject(store, options["dataset"] or rules.dataset, options)]
    if baseline is not None:
        subjects.append(baseline)
    elif rules.baseline is not None:
        beside = folder / rules.baseline
        options["backbone"] = options["backbone"] or subjects[0].space.spec.name
        subjects.append(
            named_subject(store, subjects[0].dataset, str(beside) if beside.exists() else rules.baseline, options)
        )
    scored, *earlier = (scored_items(store, subject, rules.split) for subject in informed(*subjects))
    scored.require_fair()
    verdicts = [*_answers(scored, earlier), *_floors(scored, rules)]
    if rules.min_worst_slice is not None:
        verdicts.append(_worst_slice(store, scored, subjects, rules, rules.min_worst_slice))
    verdicts += [_against(store, old, scored, rules) for old in earlier]
    subject, ok = scored.subject, all(one.ok for one in verdicts)
    return Checked(ok, subject.name, subject.dataset, rules.split, len(scored.data), verdicts, scored.caveats)


def read_rules(path: Path) -> Rules:
    try:
        return rules_of(tomllib.loads(path.read_text("utf-8-sig")), path)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Write each rule as in min_score = 0.9.") from error


def rules_of(keys: Mapping[str, Any], source: str | Path) -> Rules:
    try:
        return Rules(**keys)
    except ValidationError as error:
        first = error.errors()[0]
        key = quoted(str(first["loc"][0]))
        if first["type"] == "extra_forbidden":
            raise InputError(f"{source} has the unknown key {key}. Use {listing(Rules.model_fields, 20)}.") from error
        raise InputError(f"{source} has a bad value for {key}. {first['msg']}.") from error


def _answers(scored: ScoredItems, baseline: Sequence[ScoredItems]) -> Iterator[Verdict]:
    """Leaving out the hard items would pass any rule. A head may lack a label, unless its baseline has it."""
    subject, left_out = scored.subject, scored.left_out
    missing = left_out.unanswered + (left_out.unknown_label if subject.kind == "predictions" else 0)
    for old in baseline:
        lost = [at for at, label in enumerate(old.subject.task.classes) if label not in subject.task.classes]
        missing = max(missing, int(old.truth[:, lost].any(axis=1).sum()))
    if missing:
        share = len(scored.data) / (len(scored.data) + missing)
        yield Verdict("answered", False, share, 1.0, f"{subject.name} has no answer for {counted(missing)}")


def _floors(scored: ScoredItems, rules: Rules) -> Iterator[Verdict]:
    task, graded = scored.subject.task, scored.subject.graded
    accuracy = float(metrics.correct(task, scored.truth, scored.logits).mean())
    if rules.min_score is not None:
        score = metrics.score(task, scored.truth, scored.logits) if graded else accuracy
        yield Verdict(
            "min_score", score >= rules.min_score, score, rules.min_score, task.metric if graded else "accuracy"
        )
    if rules.min_accuracy is not None:
        yield Verdict("min_accuracy", accuracy >= rules.min_accuracy, accuracy, rules.min_accuracy, "accuracy")


def _worst_slice(
    store: "StoreLike", scored: ScoredItems, subjects: Sequence[Subject], rules: Rules, floor: float
) -> Verdict:
    task, columns = scored.subject.task, column_names(rules.by)
    slicer = Slicer(store, scored.data, task)
    slices = slicer.asked(columns, rules.audit) + slicer.repaired(subjects, columns, rules.audit)
    slices += Slices.by_value(task, scored.truth, ["all"] * len(scored.truth))
    scores = _judged(slices.scores(task.decide(scored.logits)), rules)
    failing = [one for one in scores if one.score < floor and _counts(1 - one.score, one.items, rules)]
    lowest = worst(failing or scores)
    assert lowest is not None
    excuse = ", which is one mistake" if lowest.score < floor and not failing else ""
    return Verdict(
        "min_worst_slice", not failing, lowest.score, floor, f"{lowest.name} ({counted(lowest.items)}){excuse}"
    )


def _against(store: "StoreLike", old: ScoredItems, new: ScoredItems, rules: Rules) -> Verdict:
    """A slice that nobody asked for breaks `max_drop` only by a clear fall, since there may be hundreds of them."""
    pair, subjects, columns = paired(old, new), [old.subject, new.subject], column_names(rules.by)
    changes, limit = differences(store, pair, subjects, columns, rules.audit), rules.max_drop
    judged = _judged(changes, rules)
    if limit is None:
        failing = [one for one in judged if one.clear and one.change < 0]
    else:
        dropped = [one for one in judged if -one.change > limit + 1e-9 and _counts(-one.change, one.items, rules)]
        failing = [one for one in dropped if one.clear or one.asked]
    lowest = min(failing or [one for one in judged if one.asked] or judged, key=lambda one: one.change)
    detail = (
        f"{lowest.name}: {lowest.before:.3f} to {lowest.after:.3f} against {old.subject.name} ({counted(lowest.items)})"
    )
    excuse = ", which may be chance" if not failing and -lowest.change > (limit or 0) else ""
    return Verdict("baseline", not failing, -lowest.change, limit, detail + excuse)


def _judged(slices: Sequence[Judged], rules: Rules) -> list[Judged]:
    fewest = min(rules.min_items or 1, max(one.items for one in slices))
    return [one for one in slices if one.items >= fewest]


def _counts(share: float, items: int, rules: Rules) -> bool:
    """Whether a share of a slice is enough to fail it. One item is not, unless the rules say which sizes to judge."""
    return rules.min_items is not None or round(share * items) > 1
