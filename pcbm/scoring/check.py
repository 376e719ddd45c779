"""Rules that a model must keep, for continuous integration."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from embedstore.errors import InputError, listing, quoted
from pcbm.audit.saved import named_slices
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.scoring.compare import differences, paired
from pcbm.scoring.options import CheckOptions
from pcbm.stats import metrics
from pcbm.stats.slices import Slices, worst
from pcbm.subjects.data import split_names
from pcbm.subjects.opening import named_subject, open_subject
from pcbm.subjects.options import SubjectOptions
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike

__all__ = ["Checked", "Rules", "Verdict", "check"]

Share = Annotated[float, Field(ge=0, le=1)]


class Rules(BaseModel):
    """The keys of a rules file. A misspelt one is refused, or its rule would pass unseen."""

    model_config = ConfigDict(extra="forbid", strict=True)

    dataset: str | None = None
    split: Literal["train", "val", "test", "all"] = "test"
    by: str | list[str] = []  # metadata columns that make slices
    audit: str | None = None  # a saved audit whose findings make slices
    min_items: int = Field(1, ge=1)  # a smaller slice is not judged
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


def check(store: "StoreLike", rules: str | Path | Rules, **given: Unpack[CheckOptions]) -> Checked:
    """Hold a model to floors for its score and its worst slice, and to a baseline.

    Args:
        store: local or served.
        rules: a TOML file with the keys of `Rules`. A baseline's path starts from that file's folder.
        **given: the model to check.

    Returns:
        Each rule's verdict. `ok` is true if all of them hold.

    Raises:
        InputError: the file has an unknown key, a bad value, or no rule.
    """
    folder = Path() if isinstance(rules, Rules) else Path(rules).parent
    rules = rules if isinstance(rules, Rules) else read_rules(Path(rules))
    if (rules.min_score, rules.min_accuracy, rules.min_worst_slice, rules.baseline) == (None,) * 4:
        raise InputError("There is no rule to check. Set min_score, min_accuracy, min_worst_slice or baseline.")
    if rules.max_drop is not None and rules.baseline is None:
        raise InputError("max_drop needs a baseline to drop from. Name a model, checkpoint or table as baseline.")
    subject = with_defaults(CheckOptions, given)
    checked = open_subject(store, subject["dataset"] or rules.dataset, subject)
    verdicts, items = _floors(store, checked, rules)
    if rules.baseline is not None:
        beside = folder / rules.baseline
        options: SubjectOptions = {"backbone": checked.space.spec.name, "classes": subject.get("classes")}
        old = named_subject(store, checked.dataset, str(beside) if beside.exists() else rules.baseline, options)
        verdicts += _against(store, old, checked, rules)
    return Checked(all(one.ok for one in verdicts), checked.name, checked.dataset, rules.split, items, verdicts)


def read_rules(path: Path) -> Rules:
    try:
        return Rules(**tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Write each rule as in min_score = 0.9.") from error
    except ValidationError as error:
        first = error.errors()[0]
        key = quoted(str(first["loc"][0]))
        if first["type"] == "extra_forbidden":
            raise InputError(f"{path} has the unknown key {key}. Use {listing(Rules.model_fields, 20)}.") from error
        raise InputError(f"{path} has a bad value for {key}. {first['msg']}.") from error


def _floors(store: "StoreLike", subject: Subject, rules: Rules) -> tuple[list[Verdict], int]:
    task, data = subject.task, subject.items(store, split_names(rules.split))
    truth, logits = task.encode(data.labels), subject.logits(data)
    accuracy = float(metrics.correct(task, truth, logits).mean())
    score = (metrics.score(task, truth, logits), task.metric) if subject.graded else (accuracy, "accuracy")
    measured = {"min_score": score, "min_accuracy": (accuracy, "accuracy")}
    if rules.min_worst_slice is not None:
        slices = named_slices(store, data, task, truth, rules.by, rules.audit)
        slices = slices if len(slices) else Slices.by_value(task, truth, ["all"] * len(truth))
        lowest = worst(slices.scores(task.decide(logits)), rules.min_items)
        assert lowest is not None
        measured["min_worst_slice"] = lowest.score, f"{lowest.name} ({lowest.items:,} items)"
    floors = {rule: getattr(rules, rule) for rule in measured if getattr(rules, rule) is not None}
    verdicts = [
        Verdict(rule, bool(measured[rule][0] >= floor), measured[rule][0], floor, measured[rule][1])
        for rule, floor in floors.items()
    ]
    return verdicts, len(data)


def _against(store: "StoreLike", old: Subject, new: Subject, rules: Rules) -> Iterator[Verdict]:
    task, pair = new.task, paired(store, old, new, rules.split)
    slices = Slices.by_value(task, pair.truth, ["all"] * len(pair.truth), absent=True)
    slices += named_slices(store, pair.data, task, pair.truth, rules.by, rules.audit)
    changes = differences(slices, task.decide(pair.before), task.decide(pair.after), "slice")
    judged = [one for one in changes if one.items >= rules.min_items] or changes
    limit = rules.max_drop
    failing = [one for one in judged if (one.clear and one.change < 0 if limit is None else -one.change > limit)]
    lowest = min(failing or judged, key=lambda one: one.change)
    detail = f"{lowest.name}: {lowest.before:.3f} to {lowest.after:.3f} against {old.name} ({lowest.items:,} items)"
    yield Verdict("baseline", not failing, -lowest.change, limit, detail)
