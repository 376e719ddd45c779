"""What is missing from a model's bank, and a new model that has it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

import numpy as np

from embedstore.concepts import label_concepts, name_key, random_bank, vocabulary_entries
from embedstore.core import ConceptBank
from embedstore.errors import InputError
from embedstore.feedback import track
from embedstore.spelling import option
from pcbm.concepts.examples import blind_banks
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.model.edits import Edit
from pcbm.model.edits.apply import as_edited
from pcbm.model.estimator import PCBM
from pcbm.model.fitting import Validation
from pcbm.model.fitting.dense import embeddings_of
from pcbm.model.saving import bank_of
from pcbm.subjects.data import model_dataset
from pcbm.subjects.models import claim_name
from pcbm.subjects.targets import training_rows
from pcbm.training.missing import Extension
from pcbm.training.options import SuggestOptions
from pcbm.training.workflow import Trained, train

if TYPE_CHECKING:
    from embedstore import StoreLike


_SHORTLIST = 20
_SMALLEST_GAP = 0.005


@dataclass(frozen=True)
class Suggestion:
    concept: str
    score: float  # with this one concept added
    gain: float
    closes: float  # the gain as a share of the gap to the probe


@brief
@dataclass(frozen=True)
class Suggestions:
    """Concepts that would improve a model. Every score is on validation items."""

    metric: str
    validation_items: int
    score: float
    probe: float
    candidates: int
    suggestions: list[Suggestion]  # the best first; none where the model does not trail the probe
    together: Suggestion | None  # all of them at once
    random: Suggestion | None  # the best of as many random directions as there are candidates


@dataclass(frozen=True)
class Suggested:
    ranking: Suggestions | None  # None where the concepts to add were named
    added: list[str]
    trained: Trained | None


def suggest(store: "StoreLike", model: PCBM, **given: Unpack[SuggestOptions]) -> Suggested:
    """Rank the candidates. With `add` or `concepts`, also save a model that has those."""
    options = with_defaults(SuggestOptions, given)
    add, concepts, name, replace = options["add"] or 0, list(options["concepts"]), options["name"], options["replace"]
    by_rank, by_name = option("add"), option("concepts", flag="--concept")
    if add and concepts:
        raise InputError(f"{by_rank} and {by_name} each say what to add. Give only one of them.")
    if add or concepts:
        claim_name(store, name, model.lineage_.dataset, replace=replace)
    elif name:
        raise InputError(f"{option('name')} is for the new model. Say what to add to it, with {by_rank} or {by_name}.")
    candidates, ranking = candidate_bank(store, model, options["banks"], options["words"]), None
    if not concepts:
        ranking = rank_candidates(store, model, candidates, max(options["k"], add))
        concepts = [one.concept for one in ranking.suggestions[:add]]
    if not concepts:
        return Suggested(ranking, [], None)
    chosen = candidates.select(dict.fromkeys(concepts))
    return Suggested(ranking, concepts, add_concepts(store, model, chosen, name=name, replace=replace))


def candidate_bank(
    store: "StoreLike", model: PCBM, banks: Sequence[str | ConceptBank] = (), words: Sequence[str] = ()
) -> ConceptBank:
    """These banks and words, less what the model has, left out or predicts.

    By default they are the vocabulary's words for anything but whole things, which would be look-alikes.
    """
    own, (dataset, space) = bank_of(model), model_dataset(store, model)
    parts = [store.concepts.get(bank) if isinstance(bank, str) else bank for bank in banks]
    if words:
        parts.append(store.concepts.from_text(words, name="words", dataset=dataset, backbone=space, save=False))
    if not parts:
        built_in = store.concepts.from_vocabulary(dataset=dataset, backbone=space, save=False)
        things = {word.name for word in vocabulary_entries(space.modality) if word.role == "thing"}
        parts = [built_in.select(name for name in built_in.names if name not in things)]
    merged = ConceptBank.merge(parts)
    merged.space.require(own.space, f"the bank {merged.name!r}", "the model")
    known = {*map(name_key, (*own.names, *model.lineage_.left_out, *label_concepts(merged, model.task_.classes)))}
    new = [name for name in merged.names if name_key(name) not in known]
    if not new:
        raise InputError(
            f"The model already has all that {merged.name!r} offers. "
            f"Give more with {option('words')} or {option('banks', flag='--bank')}."
        )
    return merged.select(new)


def rank_candidates(store: "StoreLike", model: PCBM, candidates: ConceptBank, k: int) -> Suggestions:
    """Rank candidates by how much of the gap to the probe each closes.

    A hybrid is judged without its residual. What an edit has erased is hidden from the candidates and the probe too,
    or the best candidate would be the shortcut under another name.
    """
    rows = training_rows(store, model)
    validation = Validation(rows, model.seed)
    held_out = [embeddings_of(rows)[held] for _, held in validation.splits]
    rows, forbidden, erased = as_edited(model, rows)

    def features(bank: ConceptBank) -> np.ndarray:
        values = bank.project(embeddings_of(rows), model.projection)
        values[:, erased] = rows.features[:, erased]
        return values

    own = blind_banks(store, bank_of(model), held_out)
    extension = Extension(model.bottleneck_, rows, validation, map(features, own), forbidden)
    score, probe = extension.score, extension.probe_score()
    facts = "agreement" if model.lineage_.mimic else model.task_.metric, extension.items, score, probe, len(candidates)
    if probe - score < _SMALLEST_GAP:
        return Suggestions(*facts, [], None, None)

    def outcome(name: str, reached: float) -> Suggestion:
        return Suggestion(name, reached, reached - score, (reached - score) / (probe - score))

    def tried(directions: np.ndarray, what: str) -> dict[int, tuple[float, float]]:
        shortlist = extension.shortlist(directions[0], max(_SHORTLIST, k))
        return {at: extension.judge(directions[:, [at]]) for at in track(shortlist, f"Trying {what}")}

    directions = np.stack([bank.affine()[0] for bank in blind_banks(store, candidates, held_out)])
    judged = tried(directions, "concepts")
    helpful = [at for at, (reached, _) in judged.items() if reached > score]
    best = sorted(helpful, key=lambda at: (-judged[at][0], judged[at][1]))[:k]
    # The best of many tries is optimistic, so the control gets as many, and the same screening.
    controls = np.broadcast_to(random_bank(candidates.space, len(candidates), model.seed).vectors, directions.shape)
    return Suggestions(
        *facts,
        suggestions=[outcome(candidates.names[at], judged[at][0]) for at in best],
        together=outcome("(together)", extension.judge(directions[:, best])[0]) if len(best) > 1 else None,
        random=outcome("(random)", max(reached for reached, _ in tried(controls, "random directions").values())),
    )


def add_concepts(
    store: "StoreLike", model: PCBM, concepts: ConceptBank, *, name: str | None = None, replace: bool = False
) -> Trained:
    """Save a model trained with these concepts added and then edited as `model` was. A set NEC grows by one for each.

    The larger bank is saved too, unless an edit has changed its vectors, which then suit this model alone.
    """
    own, settings = bank_of(model), {"positive": False, **model.lineage_.settings}
    if settings.get("nec"):
        settings["nec"] += len(concepts)
    bank = ConceptBank.merge([own, concepts], store.artifacts.claim("bank", None, f"{own.name[:80]}-extended"))
    settings |= {"mimic": model.lineage_.mimic, "edits": [Edit.from_entry(entry) for entry in model.history_]}
    trained = train(store, dataset=model_dataset(store, model)[0], banks=[bank], name=name, replace=replace, **settings)
    if "erased" not in own.origin:
        store.concepts.save(bank, renumber=True)
    return trained
