"""The study's questions and answers. Answers are kept in the store, so the terminal and the browser share them."""

import hashlib
import json
import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING

from embedstore.core import Artifact
from embedstore.errors import ConflictError, EmbedstoreError, InputError, not_found
from embedstore.readers import as_flag, read_table
from embedstore.spelling import option
from pcbm.model.fitted import FittedModel
from pcbm.paper.study.choices import askable_classes, top_concepts
from pcbm.subjects.models import load_fitted

if TYPE_CHECKING:
    from embedstore import StoreLike


KIND = "answer"


@dataclass(frozen=True)
class Question:
    model: str
    label: str
    classes: tuple[str, ...]
    concepts: dict[str, float]  # with their weights, the strongest first


@dataclass(frozen=True)
class Answer:
    participant: str
    model: str
    label: str
    concepts: tuple[str, ...]  # to prune; may be none
    offered: tuple[str, ...]
    seconds: float | None = None
    scripted: bool = False  # a program's, not a person's: never counted among the users

    @property
    def key(self) -> str:
        """One participant has one answer to each question. A retrained model that offers others asks a new one."""
        asked = [self.model, self.label, self.participant, self.offered]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:16]


def question(store: "StoreLike", model: str, label: str) -> Question:
    """What a participant is asked about one class of a saved model."""
    loaded = load_fitted(store, model)
    return Question(model, label, loaded.task_.classes, top_concepts(loaded, label))


def answer_to(
    asked: Question, participant: str, concepts: Sequence[str], seconds: float | None = None, scripted: bool = False
) -> Answer:
    """A checked answer, not yet saved."""
    if not participant.strip() or len(participant) > 200:
        raise InputError("An answer needs a participant. Give a name or a code of up to 200 characters.")
    if seconds is not None and not (math.isfinite(seconds) and seconds >= 0):
        raise InputError(f"An answer cannot take {seconds} seconds. Give a number from 0 up.")
    for concept in concepts:
        if concept not in asked.concepts:
            raise not_found(f"concept on offer for {asked.label!r} named", concept, asked.concepts)
    chosen = tuple(dict.fromkeys(concepts))
    return Answer(participant.strip(), asked.model, asked.label, chosen, tuple(asked.concepts), seconds, scripted)


def require_free(store: "StoreLike", answers: Sequence[Answer], *, replace: bool = False) -> None:
    """Raise what saving would raise, before a participant spends any time."""
    store.artifacts.claim(KIND, None, KIND)
    taken = {} if replace else _saved_names(store)
    for answer in answers:
        if answer.key in taken:
            raise ConflictError(
                f"{answer.participant!r} has answered for the class {answer.label!r} of {answer.model!r}. "
                f"Name another participant, or pass {option('replace', True)}."
            )


def save_answers(store: "StoreLike", answers: Sequence[Answer], *, replace: bool = False) -> None:
    require_free(store, answers, replace=replace)
    names = _saved_names(store)
    for answer in answers:
        space, name = store.artifacts.load("model", answer.model).space, names.get(answer.key, answer.key)
        store.artifacts.save(KIND, Artifact(name, space, asdict(answer), {}), replace=replace)


def _saved_names(store: "StoreLike") -> dict[str, str]:
    """By each answer's key. The first release made its names in another way."""
    return {_restored(saved).key: saved.name for saved in store.artifacts.describe(KIND)}


def _restored(saved: Artifact) -> Answer:
    answer = Answer(**saved.meta)
    return changed(answer, concepts=tuple(answer.concepts), offered=tuple(answer.offered))


def saved_answers(store: "StoreLike", model: str | None = None) -> list[Answer]:
    """All answers, or those about any model that has had this name."""
    answers = map(_restored, store.artifacts.describe(KIND))
    wanted = [answer for answer in answers if model in (None, answer.model)]
    return sorted(wanted, key=lambda answer: (answer.model, answer.label, answer.participant))


def current_answers(answers: Sequence[Answer], model: FittedModel) -> list[Answer]:
    """Those that chose from the concepts that `model` offers now."""
    offered = {label: tuple(top_concepts(model, label)) for label in askable_classes(model)}
    return [answer for answer in answers if answer.offered == offered.get(answer.label)]


def import_answers(
    store: "StoreLike", path: str | Path, *, model: str | None = None, label: str | None = None, replace: bool = False
) -> list[Answer]:
    """From the columns participant, model, class, concepts, seconds and scripted. One bad row saves nothing.

    `model` and `label` stand in for missing columns. The last two columns are optional.
    """
    table = read_table(path, expect=("participant", "model", "class", "concepts", "seconds"))
    participants, choices = table.require("participant", "user"), table.require("concepts", "pruned", "concept")
    models = table.find("model") if model else table.require("model")
    labels = table.find("class", "label") if label else table.require("class", "label")
    times, scripts = table.find("seconds", "time"), table.find("scripted")
    questions: dict[tuple[str, str], Question] = {}
    answers: dict[str, Answer] = {}
    for line, row in table:
        cell = {column: text.strip() for column, text in row.items()}.get
        try:
            task = cell(models or "") or model or "", cell(labels or "") or label or ""
            asked = questions[task] = questions.get(task) or question(store, *task)
            scripted = as_flag(cell(scripts or "", ""))
            if scripted is None:
                raise InputError("The column 'scripted' takes yes or no.")
            concepts, seconds = _split(cell(choices, ""), asked), _seconds(cell(times or "", ""))
            answer = answer_to(asked, cell(participants, ""), concepts, seconds, scripted)
            if answers.setdefault(answer.key, answer) is not answer:
                raise InputError(f"{answer.participant!r} answers this question twice. Keep one row.")
        except EmbedstoreError as error:
            raise InputError(f"{table.where(line)}: {error}") from error
    if not answers:
        raise InputError(f"{path} has no answers. Give one row for each participant and class.")
    save_answers(store, list(answers.values()), replace=replace)
    return list(answers.values())


def _split(cell: str, asked: Question) -> list[str]:
    """Survey tools join ticked boxes with semicolons or commas, but a concept's name may hold either."""
    for separator in (r"$^", r"\|", r"[|;]", r"[|;,]"):
        parts = [part.strip() for part in re.split(separator, cell) if part.strip()]
        if all(part in asked.concepts for part in parts):
            break
    return parts


def _seconds(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".")) if cell else None
    except ValueError:
        raise InputError(f"{cell!r} is no number of seconds. Write it as in 47.5.") from None
