"""Ways in which an edit does less than its user may think."""

import numpy as np

from embedstore.errors import listing
from pcbm.model.edits.edit import Edit
from pcbm.model.edits.methods import DEFAULT_METHOD
from pcbm.model.fitted import FittedModel

_NEGLIGIBLE = 0.005  # in logits; it would print as 0.00


def cautions(model: FittedModel, edit: Edit) -> list[str]:
    """What to tell the user about applying `edit` to `model`."""
    bottleneck, found = model.bottleneck_, []
    weights = bottleneck.weights * edit.mask(bottleneck)
    where = "any class" if edit.label is None else f"the class {edit.label!r}"
    for concept in edit.concepts if edit.record.removes else ():
        column = bottleneck.index(concept)
        if not weights[:, column].any():
            found.append(f"{concept!r} has no weight in {where}{_elsewhere(model, concept)}. {_still(edit)}".strip())
        slope = 0 if edit.record.erases else residual_slope(model, concept, edit.label)
        if abs(slope) > _NEGLIGIBLE:
            unit = "standard deviation" if bottleneck.rule.standardize else "unit"
            found.append(
                f"The hybrid's residual still uses {concept!r}: one {unit} along its direction moves the logit by "
                f"{slope:+.2f}. The method {DEFAULT_METHOD!r} takes it out of the residual too."
            )
    return [*found, *edit.record.cautions(model, edit.step)]


def residual_slope(model: FittedModel, concept: str, label: str | None = None) -> float:
    """The residual's own weight on a concept, in the units of the model's weights: for a class, or the largest."""
    bottleneck = model.bottleneck_
    if bottleneck.residual is None or model.bank is None:
        return 0.0
    column = bottleneck.index(concept)
    direction = model.bank.select([concept]).affine(model.projection)[0][0]
    slopes = bottleneck.residual.weights @ direction / (direction @ direction) * bottleneck.scale[column]
    if model.task_.loss == "softmax":
        slopes = slopes - slopes.mean()  # what all classes share cancels
    if label is None:
        return float(slopes[np.abs(slopes).argmax()])
    row, sign = model.task_.row(label)
    return float(sign * slopes[row])


def _elsewhere(model: FittedModel, concept: str) -> str:
    users = [label for label, weights in model.weights_.items() if concept in weights]
    return f", only in {listing(users, 4)}" if users else ""


def _still(edit: Edit) -> str:
    if edit.record.erases:
        return "The edit still takes it out of the concepts that overlap with it."
    return "" if edit.record.fits else "Setting it to zero changes nothing."
