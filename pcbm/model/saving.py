"""A model as arrays and JSON. It carries its own copy of the bank, so it outlives any change to the stored one."""

import json
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from embedstore.core import Artifact, ConceptBank
from embedstore.errors import InputError, StoreError
from pcbm.core.bottleneck import Bottleneck, Linear, Rule
from pcbm.core.lineage import Lineage
from pcbm.core.seen import record_arrays, record_in
from pcbm.core.tasks import Task
from pcbm.model.fitted import FittedModel

if TYPE_CHECKING:
    from pcbm.model.estimator import PCBM

FORMAT = 1
Model = TypeVar("Model", bound=FittedModel)
_ARRAYS = ("mean", "scale", "weights", "bias")


def bank_of(model: FittedModel) -> ConceptBank:
    if model.bank is None:
        raise InputError("This model has no bank, so it belongs to no backbone. Fit PCBM(bank) on embeddings.")
    return model.bank


def to_artifact(model: FittedModel, name: str) -> Artifact:
    bank, bottleneck = bank_of(model).to_artifact(), model.bottleneck_
    arrays = {key: getattr(bottleneck, key) for key in _ARRAYS}
    arrays |= {f"bank.{key}": array for key, array in bank.arrays.items()}
    arrays |= record_arrays(model.seen_)
    if bottleneck.residual is not None:
        arrays |= {"residual.weights": bottleneck.residual.weights, "residual.bias": bottleneck.residual.bias}
    meta = {
        "format": FORMAT,
        "dataset": model.lineage_.dataset,
        "task": bottleneck.task.kind,
        "classes": model.classes_,
        "nec": bottleneck.nec,
        "hybrid": bottleneck.residual is not None,
        "rule": asdict(bottleneck.rule),
        "lineage": asdict(model.lineage_),
        "history": model.history_,
        "ancestors": model.ancestors_,
        "results": model.results_,
        "bank": bank.name,
        "bank_meta": bank.meta,
    }
    plain = json.loads(json.dumps(meta, default=lambda value: value.tolist()))  # settings may be NumPy scalars
    return Artifact(name, bank.space, plain, arrays)


def from_artifact(saved: Artifact) -> "PCBM":
    from pcbm.model.estimator import PCBM  # imports scikit-learn

    return restore(saved, PCBM())


def lineage_of(saved: Artifact) -> Lineage:
    lineage = Lineage(**saved.meta["lineage"])
    return replace(lineage, left_out=tuple(lineage.left_out))


def restore(saved: Artifact, model: Model) -> Model:
    """Fill an empty model with a saved one."""
    meta, arrays = saved.meta, saved.arrays
    if meta.get("format") != FORMAT:
        raise StoreError(f"The model {saved.name!r} has format {meta.get('format')}, not {FORMAT}. Upgrade pcbm.")
    if meta.get("kind") == "head":
        raise InputError(
            f"{saved.name!r} is a repaired last layer, which has no concepts. It can predict, and be evaluated, "
            "compared, checked, audited and exported."
        )
    bank_arrays = {key.removeprefix("bank."): array for key, array in arrays.items() if key.startswith("bank.")}
    bank = ConceptBank.from_artifact(Artifact(meta["bank"], saved.space, meta["bank_meta"], bank_arrays))
    residual = Linear(arrays["residual.weights"], arrays["residual.bias"]) if meta["hybrid"] else None
    task = Task(meta["task"], tuple(map(str, meta["classes"])))
    fitted = {key: arrays[key] for key in _ARRAYS}
    bottleneck = Bottleneck(task, bank.names, **fitted, rule=Rule(**meta["rule"]), residual=residual)
    lineage = lineage_of(saved)
    vars(model).update(lineage.settings, bank=bank, hybrid=meta["hybrid"])
    model._become(bottleneck, np.array(meta["classes"]), lineage, meta["history"])
    model.results_, model.name_, model.ancestors_ = meta["results"], saved.name, tuple(meta.get("ancestors", ()))
    model.seen_ = record_in(arrays)
    return model
