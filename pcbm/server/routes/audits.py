"""Starting, reading, correcting and repairing audits."""

import base64
from pathlib import Path
from shutil import make_archive, rmtree
from tempfile import mkdtemp
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from embedstore import backbones
from embedstore.cli import jsonable
from embedstore.core import Artifact, Classifier
from embedstore.errors import InputError, NotAllowedError
from embedstore.server import MAX_CONCEPTS, ItemId, Job, Served, Service, Strict, Text, read_upload
from pcbm.audit.correct import Corrected, correct_slice, describer_space
from pcbm.audit.options import AuditOptions
from pcbm.audit.result import Audit
from pcbm.audit.saved import load_audit
from pcbm.audit.workflow import audit_model
from pcbm.concepts.saliency.heat_maps import heat_maps
from pcbm.repairing.checkpoint import export_checkpoint
from pcbm.repairing.options import RepairOptions
from pcbm.repairing.result import Repaired
from pcbm.repairing.workflow import repair
from pcbm.server.schemas import as_job, fields, options_in, schema, start
from pcbm.server.subjects import OfSubject, as_file, dataset_heads, known_dataset, options_of
from pcbm.subjects.data import dataset_info
from pcbm.subjects.heads import head_id, known_checkpoints, stored_heads

router = APIRouter(tags=["audits"])

Words = Annotated[list[Text], Field(max_length=200)]
Marked = Annotated[list[ItemId], Field(max_length=500)]

_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}


class OfDataset(Strict):
    dataset: Text


class SubjectChoice(BaseModel):
    name: str
    kind: str = Field(description="`head`, `repaired` or `pcbm`.")
    model: str | None = None
    head: str | None = None


class SubjectChoices(BaseModel):
    subjects: list[SubjectChoice]


class Uploaded(BaseModel):
    table: str


@fields(AuditOptions, without=["replace"])
class Auditing(OfSubject):
    table: Text | None = Field(None, description="In place of a model, what POST /audits/table answered.")
    words: Words = Field([])
    classes: list[Text] = Field([], max_length=MAX_CONCEPTS, description="Of a table's scores or indexes, in order.")


class OfAudit(Strict):
    audit: Text


class OfFinding(OfAudit):
    finding: int = Field(ge=1)


class Lighting(OfFinding):
    k: int = Field(6, ge=1, le=10, description="How many of its examples.")


class CorrectingSlice(OfFinding):
    fails_with: Words = Field([])
    needs: Words = Field([])
    inside: Marked = Field([])
    outside: Marked = Field([])
    name: Text | None = Field(None, description="Of the corrected copy. Default: a fresh one.")
    dry_run: bool = Field(False, description="Save nothing. Works when read-only.")


class AuditSummary(BaseModel):
    name: str
    subject: str
    dataset: str
    headline: str
    confirmed: int
    corrected: bool
    sentences: list[str] = Field(description="Of its first corrected and confirmed findings.")


class Audits(BaseModel):
    audits: list[AuditSummary]


class HeatMaps(BaseModel):
    word: str
    backbone: str = Field(description="The model that looked.")
    jpegs: dict[str, str] = Field(description="By item id, in base64.")


@router.get("/subjects")
def list_subjects(service: Served, query: Annotated[OfDataset, Query()]) -> SubjectChoices:
    """The heads and stored models that can be judged on a dataset's labels. Those made for it come first."""
    store = service.store
    info = dataset_info(store, known_dataset(service, query.dataset))
    heads = [one for one in dataset_heads(service, info.name) if one.answers_for(store, info.name)]
    found = [SubjectChoice(name=one.name, kind="head", head=one.id) for one in heads]
    for saved in sorted(store.artifacts.describe("model"), key=lambda one: one.meta["dataset"] != info.name):
        known = [label in map(str, saved.meta["classes"]) for label in info.labels]
        is_head = saved.meta.get("kind") == "head"
        if any(map(saved.space.matches, info.spaces)) and (all(known) if is_head else any(known)):
            found.append(SubjectChoice(name=saved.name, kind="repaired" if is_head else "pcbm", model=saved.name))
    return SubjectChoices(subjects=found)


@router.get("/audits")
def list_audits(service: Served) -> Audits:
    return Audits(audits=list(map(_summary, service.store.artifacts.describe("audit"))))


@router.get("/audit")
def describe_audit(service: Served, query: Annotated[OfAudit, Query()]) -> dict[str, Any]:
    """A saved audit, with the numbers of the findings `worth_repairing`, and the audited `model` or `head`."""
    saved = service.store.artifacts.load("audit", query.audit)
    audit, named = Audit.from_artifact(saved), dict[str, str | None](model=None, head=None)
    if audit.subject_kind == "pcbm" or _is_of_repaired_head(service, audit, saved):
        named["model"] = audit.subject
    elif audit.subject_kind == "head":
        named["head"] = head_id(audit.space, Classifier.from_saved(saved).head)
    return jsonable(audit.to_dict()) | {
        "worth_repairing": [finding.number for finding in audit.worth_repairing],
        "repairable": audit.repairable,
        "trained_on": saved.meta.get("trained_on"),
        **named,
    }


def _is_of_repaired_head(service: Service, audit: Audit, saved: Artifact) -> bool:
    """Whether the stored model of that name is still the very head that was audited."""
    if audit.subject_kind != "head" or audit.subject not in service.store.artifacts.names("model"):
        return False
    model = service.store.artifacts.load("model", audit.subject)
    if model.meta.get("kind") != "head":
        return False
    return Classifier.from_saved(model).head.key == Classifier.from_saved(saved).head.key


@router.post("/audits/table")
def upload_table(service: Served, request: Request, file: UploadFile) -> Uploaded:
    """A table of predictions for POST /audits. The server keeps the last few in memory."""
    service.require_writable()
    return Uploaded(table=request.app.state.tables.add(file.filename or "", read_upload(file, service.limits)))


@router.post("/audits", **as_job(dict[str, Any]))
def start_audit(service: Served, request: Request, body: Auditing) -> Job[Any]:
    """Find the slices on which a classifier fails, describe them in words, and save the audit."""
    service.require_writable()
    store, title = service.store, f"Auditing {body.dataset}"
    options: dict[str, Any] = {**options_in(body, AuditOptions, without=["replace"]), "words": body.words}
    store.artifacts.claim("audit", options["name"], "audit")
    if body.table is None:
        subject = options_of(service, body.dataset, body)
        return start(service, "audit", lambda: audit_model(store, **options, **subject).to_dict(), title)
    if body.model or body.head:
        raise InputError("Choose a model or a table of predictions, not both.")
    known_dataset(service, body.dataset)
    table = request.app.state.tables.get(body.table)

    def work() -> dict[str, Any]:
        with as_file(*table) as path:
            return audit_model(store, predictions=path, classes=body.classes or None, **options).to_dict()

    return start(service, "audit", work, title)


@router.post("/audits/heat-maps", **as_job(HeatMaps))
def light_finding(service: Served, body: Lighting) -> Job[Any]:
    """Where the describer sees a finding's first word: in its examples, or if they lack it, in the passing items."""
    store, audit = service.store, load_audit(service.store, body.audit)
    finding, space = audit.finding(body.finding), describer_space(store, audit) or audit.space
    if finding.condition is not None or not (finding.fails_with or finding.needs):
        raise InputError("This slice is a rule, or no word describes it, so there is no word to show.")
    words, ids = (finding.needs, finding.passing) if finding.by_absence else (finding.fails_with, finding.examples)

    def work() -> dict[str, Any]:
        maps = heat_maps(store, ids[: body.k], words[:1], dataset=audit.dataset, backbone=space)
        jpegs = {id: base64.b64encode(one.jpeg(256)).decode() for id, (one,) in maps.items()}
        return {"word": words[0], "backbone": space.name, "jpegs": jpegs}

    return start(service, "heat-maps", work, "Drawing heat maps")


@router.post("/audits/correct", **as_job(schema(Corrected, finding=dict)))
def correct_finding(service: Served, body: CorrectingSlice) -> Job[Any]:
    """A finding's slice drawn again from other words or from marks, and saved in a copy of the audit."""
    store = service.store
    load_audit(store, body.audit).finding(body.finding)
    if not body.dry_run:
        service.require_writable()

    def work() -> dict[str, Any]:
        found = correct_slice(store, save=not body.dry_run, **body.model_dump(exclude={"dry_run"}))
        return vars(found) | {"finding": found.finding.to_dict()}

    return start(service, "correct", work, f"Correcting a slice of {body.audit}")


def check_upload(saved: Artifact) -> None:
    """It must load, and list too."""
    Audit.from_artifact(saved).to_dict()
    _summary(saved)


def _summary(saved: Artifact) -> AuditSummary:
    sentences = [finding["sentence"] for finding in saved.meta["findings"] if finding["confirmed"]]
    redrawn = [finding["sentence"] for finding in saved.meta["findings"] if finding.get("corrected")]
    facts = {key: saved.meta[key] for key in ("subject", "dataset", "headline")}
    return AuditSummary(
        name=saved.name,
        confirmed=len(sentences),
        corrected=bool(redrawn),
        sentences=[*redrawn, *sentences][:2],
        **facts,
    )


@fields(RepairOptions, without=["replace"])
class Repairing(Strict):
    audit: Text
    dry_run: bool = Field(False, description="Save nothing. Works when read-only.")


class WhichModel(Strict):
    model: Text


class RepairedHead(BaseModel):
    name: str
    dataset: str
    parent: str = Field(description="What was audited.")
    audit: str | None
    method: str | None


class RepairedHeads(BaseModel):
    heads: list[RepairedHead]


@router.get("/repairs")
def list_repairs(service: Served) -> RepairedHeads:
    """The repaired heads. A repaired PCBM is listed with the other models."""
    heads = []
    for saved in service.store.artifacts.describe("model"):
        if saved.meta.get("kind") == "head":
            facts = {key: saved.meta[key] for key in ("dataset", "parent")}
            origin = {key: saved.meta["history"][-1].get(key) for key in ("audit", "method")}
            heads.append(RepairedHead(name=saved.name, **facts, **origin))
    return RepairedHeads(heads=heads)


@router.post("/repairs", **as_job(schema(Repaired)))
def start_repair(service: Served, body: Repairing) -> Job[Any]:
    """Try the remedies for an audit's findings, and save the best one as a new model if it helps."""
    store, save = service.store, not body.dry_run
    audit, options = load_audit(store, body.audit), options_in(body, RepairOptions, without=["replace"])
    if save:
        service.require_writable()
        store.artifacts.claim("model", options["name"], "repaired")
    title = f"{'Repairing' if save else 'Previewing the repair of'} {audit.subject}"
    return start(service, "repair", lambda: repair(store, audit, save=save, **options), title)


@router.get("/repairs/checkpoint", response_class=FileResponse, responses=_FILE)
def download_checkpoint(service: Served, query: Annotated[WhichModel, Query()]) -> FileResponse:
    """The repaired model in its own format, with a folder as a zip. Only what the store itself has loaded is read."""
    store = service.store
    saved = store.artifacts.load("model", query.model)
    spec = Classifier.from_saved(saved).spec if saved.meta.get("kind") == "head" else saved.space.spec
    space = store.space(saved.space)
    names = {space.spec.name, *(one.spec.name for one in stored_heads(store, space))}
    is_known = spec.name in names and spec.checkpoint in {None, *known_checkpoints(store, space)}
    if not is_known or (backbones.runs_code(spec) and not backbones.runs_code(space.spec)):
        raise NotAllowedError(
            "This model's checkpoint was never loaded on the server. Export the model on the machine that has the file."
        )
    if backbones.runs_code(spec):
        store.load_backbone(space)  # which refuses, unless the server was started with leave to run that code
    folder = Path(mkdtemp(prefix="pcbm-"))
    try:
        path = export_checkpoint(store, query.model, folder / "model", allow_code=True)
        path = Path(make_archive(str(path), "zip", path)) if path.is_dir() else path
    except BaseException:
        rmtree(folder)
        raise
    cleaning = BackgroundTask(rmtree, folder)
    return FileResponse(path, media_type="application/octet-stream", filename=path.name, background=cleaning)
