"""The pruning survey: its questions, answers and results."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from embedstore.errors import ConflictError
from embedstore.server import Job, Served, Text
from pcbm.paper.options import StudyOptions
from pcbm.paper.study.answers import (
    Answer,
    Question,
    answer_to,
    current_answers,
    question,
    save_answers,
    saved_answers,
)
from pcbm.paper.study.workflow import StudyResults, study_results
from pcbm.server.schemas import Concepts, OfModel, Removal, as_job, fields, options_in, schema, start
from pcbm.subjects.models import load_fitted, model_name

router = APIRouter(prefix="/study", tags=["study"])


class Asking(OfModel):
    label: Text


class Answering(Asking):
    participant: Text
    concepts: Concepts = Field(description="To prune. May be none.")
    seconds: float | None = Field(None, ge=0, le=1e9)
    scripted: bool = Field(False, description="A program's answer, which never counts as a user's.")
    replace: bool = Field(False, description="Change the participant's earlier answer, if there is one.")
    offered: Concepts | None = Field(None, description="What was shown. Refused if the model has changed since.")


class WhoseAnswers(OfModel):
    participant: Text | None = None
    current: bool = Field(False, description="Leave out answers about an earlier model of this name.")


@fields(StudyOptions)
class Comparing(OfModel):
    method: Removal = "prune"


@dataclass(frozen=True)
class Answers:
    answers: list[Answer]


@router.get("/question")
def study_question(service: Served, query: Annotated[Asking, Query()]) -> Question:
    """The concepts that a participant chooses from."""
    return question(service.store, model_name(service.store, query.model), query.label)


@router.post("/answers", status_code=201)
def save_answer(service: Served, body: Answering) -> Answer:
    service.require_writable()
    asked = study_question(service, body)
    if body.offered is not None and set(body.offered) != set(asked.concepts):
        raise ConflictError("The model has been trained again, so this answer was not saved. Please answer anew.")
    answer = answer_to(asked, body.participant, body.concepts, body.seconds, body.scripted)
    save_answers(service.store, [answer], replace=body.replace)
    return answer


@router.get("/answers")
def list_answers(service: Served, query: Annotated[WhoseAnswers, Query()]) -> Answers:
    name = model_name(service.store, query.model)
    saved = saved_answers(service.store, name)
    if query.current:
        saved = current_answers(saved, load_fitted(service.store, name))
    return Answers([answer for answer in saved if query.participant in (None, answer.participant)])


@router.post("/results", **as_job(schema(StudyResults)))
def compare_answers(service: Served, body: Comparing) -> Job[Any]:
    """Compare the pruning that people chose with random and greedy pruning."""
    name, options = model_name(service.store, body.model), options_in(body, StudyOptions)
    return start(service, "study", lambda: study_results(service.store, [name], **options), "Scoring the study")
