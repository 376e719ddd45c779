"""The options that name a subject: the model that is audited, evaluated or checked."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Model = Annotated[str | None, Option("--model", metavar="NAME", help="Subject: a stored model.")]
Backbone = Annotated[
    str | None, Option("--backbone", metavar="SPEC", help="Subject: this backbone's own head, such as timm:resnet18.")
]
Checkpoint = Annotated[Path | None, Option("--checkpoint", metavar="FILE", help="The backbone's weights.")]
Classes = Annotated[Path | None, Option("--classes", metavar="FILE", help="The head's outputs, one name a line.")]
Predictions = Annotated[
    Path | None,
    Option(
        "--predictions",
        metavar="FILE",
        help="Subject: a table with an id or path, then a predicted label or a probability for each class.",
    ),
]
PredictionColumn = Annotated[
    str | None, Option("--prediction-column", metavar="NAME", help="That table's column of predicted labels.")
]
AuditSlices = Annotated[str | None, Option("--audit", metavar="NAME", help="Score the slices that this audit found.")]


def options(
    model: str | None,
    backbone: str | None,
    checkpoint: Path | None,
    classes: Path | None,
    predictions: Path | None,
    prediction_column: str | None,
) -> dict[str, Any]:
    """Those that were given, as the workflows take them."""
    given = {"model": model, "backbone": backbone, "checkpoint": checkpoint, "classes": class_names(classes)}
    given |= {"predictions": predictions, "prediction_column": prediction_column}
    return {name: value for name, value in given.items() if value is not None}


def class_names(path: Path | None) -> list[str] | None:
    if path is None:
        return None
    from embedstore.readers import read_lines

    return read_lines(path)
