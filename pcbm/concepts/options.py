"""The options of gap and saliency, and those that other jobs with concepts share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict

from pcbm.core.options import Dataset, Option, Seed, Splits

if TYPE_CHECKING:
    from embedstore.core import ConceptBank, Space

Method = Literal["features", "smoothgrad", "gradient"]
MOST_CONCEPTS = 40  # in a grid of maps
SAMPLES, NOISE = 25, 0.15  # SmoothGrad's; the noise is a share of the input's range


def _read_mapping(path: Path) -> dict[str, list[str]]:
    from pcbm.concepts.mapping import read_mapping

    return read_mapping(path)


Backbone = Annotated["str | Space | None", Option("The backbone, where more than one fits.", metavar="SPEC", plain=str)]
Banks = Annotated[
    "Sequence[str | ConceptBank]",
    Option("A concept bank. Repeatable.", (), flag="--bank", metavar="NAME", plain=list[str], limit=50),
]
ConceptLabels = Annotated[
    Mapping[str, Sequence[str]] | None,
    Option(
        "The labels or attributes that stand for each concept: CSV, JSON or YAML.",
        metavar="FILE",
        plain=Path,
        read=_read_mapping,
        served=dict[str, list[str]],
    ),
]
Attributes = Annotated[
    str | Path | None, Option("Attributes by class or by item, as for CAVs.", metavar="TABLE", plain=Path, served=False)
]
Projection = Annotated[
    Literal["distance", "paper"], Option("The concept feature: signed distance, or <f, c> / |c|².", "distance")
]


class GapOptions(TypedDict, total=False):
    """The options of `gap`."""

    banks: Banks
    dataset: Dataset
    backbone: Backbone
    concepts: Annotated[Sequence[str], Option("Only this concept. Repeatable.", (), flag="--concept", metavar="NAME")]
    split: Annotated[str, Option("train, val, test or all.", "all", metavar="SPLIT", served=Splits)]
    mapping: ConceptLabels
    attributes: Attributes
    examples: Annotated[
        int | None, Option("Items a side; the paper takes 50. Default: all of them.", metavar="N", limit=10**9)
    ]
    projection: Projection
    cards: Annotated[bool, Option("Give each concept a report card.", True)]
    control: Annotated[bool, Option("Also measure random directions.", True)]
    encode_classes: Annotated[
        bool, Option("Compare with the class names as text. May load a text encoder.", False, served=False)
    ]
    seed: Seed


class MapOptions(TypedDict, total=False):
    """The fields of saliency's `Settings`."""

    method: Annotated[Method | None, Option("Default: features, from the last feature map. smoothgrad is the paper's.")]
    samples: Annotated[int, Option("SmoothGrad's noisy copies.", SAMPLES, metavar="N", least=1, limit=200)]
    noise: Annotated[
        float, Option("Their σ, as a share of the input's range.", NOISE, metavar="SHARE", least=0, limit=10)
    ]
    seed: Seed


class SaliencyOptions(TypedDict, total=False):
    """The options of `saliency`."""

    dataset: Dataset
    backbone: Backbone
    at: Annotated[float, Option("Picks the window of a long clip.", 0.0, metavar="SECOND", least=0, limit=1e6)]
    mapping: ConceptLabels


class SaliencyRequest(SaliencyOptions, MapOptions, total=False):
    """With what Python takes by position or as `Settings`."""

    banks: Banks
    concepts: Annotated[
        Sequence[str],
        Option(
            "Repeatable. Default: the item's strongest five.", (), flag="--concept", metavar="NAME", limit=MOST_CONCEPTS
        ),
    ]
