"""What a bank says of which concepts may explain which classes, and in what role."""

from collections.abc import Mapping, Sequence
from typing import Any

from embedstore.core import ConceptBank
from pcbm.model.fitted import FittedModel

UNNAMED = "unnamed"  # the kind of a concept that only its items describe


def limits_of(bank: ConceptBank, classes: Sequence[str]) -> dict[str, list[str]] | None:
    """The concepts that are tied to some classes, with those classes. Ties made for another task do not count."""
    known = set(classes)
    ties = {concept: _tied_classes(facts) for concept, facts in bank.details.items()}
    limits = {concept: sorted(known.intersection(labels)) for concept, labels in ties.items() if labels}
    return limits if any(limits.values()) else None


def _tied_classes(facts: Mapping[str, Any]) -> list[str]:
    return list(facts.get("explains") or [link["label"] for link in facts.get("links", ())])


def settings_of(model: FittedModel) -> dict[str, list[str]]:
    """For each class, those of its concepts that are only its surroundings, and so may be shortcuts."""
    details = model.bank.details if model.bank else {}

    def role(concept: str, label: str) -> str | None:
        facts = details.get(concept, {})
        return facts.get("explains", {}).get(label) or facts.get("role")

    return {
        label: [concept for concept, weight in weights.items() if weight > 0 and role(concept, label) == "setting"]
        for label, weights in model.weights_.items()
    }


def unnamed_of(model: FittedModel) -> list[str]:
    """The concepts in use that still have no name."""
    details, bottleneck = model.bank.details if model.bank else {}, model.bottleneck_
    used = (bottleneck.concepts[at] for at in bottleneck.used)
    return [concept for concept in used if details.get(concept, {}).get("kind") == UNNAMED]
