"""Giving a model's concept a name, such as an unnamed one whose items the user has looked at."""

from dataclasses import replace
from typing import TYPE_CHECKING

from embedstore.errors import InputError
from pcbm.model.reasons import UNNAMED
from pcbm.model.saving import bank_of
from pcbm.subjects.models import load_model, save_model

if TYPE_CHECKING:
    from embedstore import StoreLike
    from pcbm.model.estimator import PCBM


def rename_concept(store: "StoreLike", model: str | None, concept: str, name: str) -> "PCBM":
    """Rename a concept of a saved model. Its weights, scores and decisions stay as they are.

    Raises:
        NotFoundError: there is no such model or concept.
        InputError: the name is blank, or another concept of the model has it.
    """
    loaded, name = load_model(store, model), name.strip()
    bank, bottleneck = bank_of(loaded), loaded.bottleneck_
    bank.index(concept)
    if not name or name in bank:
        raise InputError(f"The model already has a concept {name!r}. Choose another name." if name else "Give a name.")

    def new(word: str) -> str:
        return name if word == concept else word

    details = {new(word): dict(facts) for word, facts in bank.details.items()}
    if details.get(name, {}).get("kind") == UNNAMED:
        details[name]["kind"] = "named"
    origin = {**bank.origin, **({"erased": list(map(new, bank.origin["erased"]))} if "erased" in bank.origin else {})}
    loaded.bank = replace(bank, names=tuple(map(new, bank.names)), details=details, origin=origin)
    limits = bottleneck.rule.limits and {new(word): labels for word, labels in bottleneck.rule.limits.items()}
    loaded.bottleneck_ = replace(bottleneck, concepts=loaded.bank.names, rule=replace(bottleneck.rule, limits=limits))
    loaded.history_ = tuple({**edit, "concepts": list(map(new, edit["concepts"]))} for edit in loaded.history_)
    save_model(store, loaded, loaded.name_, replace=True)
    return loaded
