"""The ways to name a subject."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from pcbm.core.options import Option

if TYPE_CHECKING:
    from pcbm.model.fitted import FittedModel
    from pcbm.subjects.subject import Subject


def _class_names(path: Path) -> list[str]:
    from embedstore.readers import read_classes

    return read_classes(path)


TrainedOnOption = Annotated[
    str | Sequence[str] | None,
    Option(
        "The splits that the model was trained on, or all or none. Default: train, where you gave the splits.",
        metavar="SPLIT",
        plain=list[str],
        limit=3,
    ),
]


class Preprocessing(TypedDict, total=False):
    """How a checkpoint's pictures are prepared, where it does not say so itself."""

    size: Annotated[Any, Option("The pixels that the model takes.", metavar="N|HxW", plain=str, served=False)]
    resize: Annotated[
        Any, Option("crop, squash, or the short side to crop from.", metavar="HOW", plain=str, served=False)
    ]
    mean: Annotated[Any, Option("What is taken from pixels between 0 and 1.", metavar="R,G,B", plain=str, served=False)]
    std: Annotated[Any, Option("What they are then divided by.", metavar="R,G,B", plain=str, served=False)]


class Description(TypedDict, total=False):
    """What a checkpoint or a table of predictions may not say of itself."""

    backbone: Annotated[
        Any,  # in Python also a backbone from `from_module`
        Option("The model's architecture, such as timm:resnet18.", metavar="SPEC", plain=str, served=False),
    ]
    classes: Annotated[
        Sequence[str] | None,
        Option(
            "The names of the model's outputs, in order.", metavar="FILE", plain=Path, read=_class_names, served=False
        ),
    ]
    prediction_column: Annotated[str | None, Option("A table's column of predictions.", metavar="NAME")]
    positive_class: Annotated[
        str | None, Option("The class whose score it is, where a table has only one.", metavar="LABEL")
    ]
    trained_on: TrainedOnOption


class ReadingOptions(Description, Preprocessing, total=False):
    """How to read a checkpoint or a table of predictions, whichever it is."""


class OutsideOptions(ReadingOptions, total=False):
    """A model that the store does not hold."""

    checkpoint: Annotated[
        str | Path | None, Option("The backbone's weights.", metavar="FILE", plain=Path, served=False)
    ]
    predictions: Annotated[
        str | Path | None,
        Option(
            "A table with an id or path, then a predicted label or a score for each class.",
            metavar="FILE",
            plain=Path,
            served=False,
        ),
    ]


class SubjectOptions(OutsideOptions, total=False):
    """The model to score. With none of these, it is the head of the dataset's backbone."""

    model: Annotated[
        "str | FittedModel | Subject | None", Option("A stored model.", metavar="NAME", plain=str, served=False)
    ]
