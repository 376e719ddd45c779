"""What is missing from a model's bank, and a new model that has it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from embedstore.bank import ConceptBank
from embedstore.concepts import label_concepts, name_key, random_bank
from embedstore.errors import InputError
from embedstore.feedback import track
from pcbm.analysis.missing import Extension
from pcbm.fitting import Validation
from pcbm.fitting.dense import embeddings_of
from pcbm.model import PCBM
from pcbm.saving import bank_of
from pcbm.workflows.data import model_dataset
from pcbm.workflows.examples import blind_banks
from pcbm.workflows.targets import training_rows
from pcbm.workflows.train import Trained, train

if TYPE_CHECKING:
    from embedstore import Store

_SHORTLIST = 20
_CONTROLS = 5
_SMALLEST_GAP = 0.005


@dataclass(frozen=True)
class Suggestion:
    concept: str
    score: float  # with this one concept added
    gain: float
    closes: float  # the gain as a share of the gap to the probe


@dataclass(frozen=True)
class Suggestions:
    """What `pcbm suggest --json` prints. Every score is on validation items."""

    metric: str
    validation_items: int
    score: float
    probe: float
    candidates: int
    suggestions: list[Suggestion]  # the best first; none where the model does not trail the probe
    together: Suggestion | None  # all of them at once
    random: Suggestion | None  # the best of a few random directions


def candidate_bank(
    store: "Store", model: PCBM, banks: Sequence[str | ConceptBank] = (), words: Sequence[str] = ()
) -> ConceptBank:
    """These banks and words, or else the built-in vocabulary, less what the model has, left out or predicts."""
    own, (dataset, space) = bank_of(model), model_dataset(store, model)
    parts = [store.concepts.get(bank) if isinstance(bank, str) else bank for bank in banks]
    if words:
        parts.append(store.concepts.from_text(words, name="words", dataset=dataset, backbone=space, save=False))
    merged = ConceptBank.merge(parts or [store.concepts.from_vocabulary(dataset=dataset, backbone=space, save=False)])
    merged.space.require(own.space, f"the bank {merged.name!r}", "the model")
    known = {*map(name_key, (*own.names, *model.lineage_.left_out, *label_concepts(merged, model.task_.classes)))}
    if not (new := [name for name in merged.names if name_key(name) not in known]):
        raise InputError(f"The model already has all that {merged.name!r} offers. Give more with --words or --bank.")
    return merged.select(new)


def suggest(store: "Store", model: PCBM, candidates: ConceptBank | None = None, *, k: int = 10) -> Suggestions:
    """Rank candidates by how much of the gap to the probe each closes. A hybrid is judged without its residual."""
    if k < 1:
        raise InputError(f"-k is the number of suggestions, so it must be at least 1, not {k}.")
    _require_unedited(model)
    candidates = candidates or candidate_bank(store, model)
    rows = training_rows(store, model)
    validation, vectors = Validation(rows, model.seed), embeddings_of(rows)
    held_out = [vectors[held] for _, held in validation.splits]
    features = (bank.project(vectors, model.projection) for bank in blind_banks(store, bank_of(model), held_out))
    extension = Extension(model.bottleneck_, rows, validation, features)
    score, probe = extension.score, extension.probe_score()
    facts = "agreement" if model.lineage_.mimic else model.task_.metric, extension.items, score, probe, len(candidates)
    if probe - score < _SMALLEST_GAP:
        return Suggestions(*facts, [], None, None)

    def outcome(name: str, reached: float) -> Suggestion:
        return Suggestion(name, reached, reached - score, (reached - score) / (probe - score))

    directions = np.stack([bank.affine()[0] for bank in blind_banks(store, candidates, held_out)])
    shortlist = extension.shortlist(directions[0], max(_SHORTLIST, k))
    judged = {at: extension.judge(directions[:, [at]]) for at in track(shortlist, "Trying concepts")}
    helpful = [at for at, (reached, _) in judged.items() if reached > score]
    best = sorted(helpful, key=lambda at: (-judged[at][0], judged[at][1]))[:k]
    controls = random_bank(candidates.space, _CONTROLS, model.seed).vectors
    return Suggestions(
        *facts,
        suggestions=[outcome(candidates.names[at], judged[at][0]) for at in best],
        together=outcome("(together)", extension.judge(directions[:, best])[0]) if len(best) > 1 else None,
        random=outcome("(random)", max(extension.judge([one[None]] * len(held_out))[0] for one in controls)),
    )


def add_concepts(
    store: "Store", model: PCBM, concepts: ConceptBank, *, name: str | None = None, replace: bool = False
) -> Trained:
    """Save a bank with these concepts added, and a model trained on it. A set NEC grows by one for each."""
    own, settings = bank_of(model), dict(model.lineage_.settings)
    _require_unedited(model)
    if settings.get("nec"):
        settings["nec"] += len(concepts)
    bank = ConceptBank.merge([own, concepts], store.artifacts.claim("bank", None, f"{own.name[:80]}-extended"))
    dataset, mimic = model_dataset(store, model)[0], model.lineage_.mimic
    trained = train(store, dataset=dataset, banks=[bank], mimic=mimic, name=name, replace=replace, **settings)
    store.concepts.save(bank)
    return trained


def _require_unedited(model: PCBM) -> None:
    if model.history_:
        raise InputError(
            "Training anew would undo this model's edits. Extend the unedited model, then use `pcbm edit --replay`."
        )
