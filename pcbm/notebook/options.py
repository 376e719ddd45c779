"""What every call on objects takes."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from pcbm.core.options import Columns, Name, Option, Replace, Seed
from pcbm.subjects.options import Preprocessing, TrainedOnOption

if TYPE_CHECKING:
    from embedstore import Store


Classes = Sequence[str] | Mapping[Any, Any] | str | Path | None


class ObjectOptions(TypedDict, total=False):
    """How to read the data and run the model."""

    transform: Annotated[
        Callable[[Any], Any] | None,
        Option("Makes the model's input from a Pillow image or a clip's samples, where the data does not."),
    ]
    sample_rate: Annotated[int | None, Option("The rate of arrays that are sound. Files are resampled to it.")]
    read_options: Annotated[
        Mapping[str, Any] | None, Option("Such as `label_column` or `root`, as for `Store.ingest`.")
    ]
    batch_size: Annotated[int, Option("The most inputs that the model gets at once.", 32)]
    device: Annotated[str | None, Option("Where to run. Default: a module runs where it is.")]
    store: Annotated["Store | str | Path | None", Option("A store to keep the work in. Default: `cache_store()`.")]


class ModelOptions(ObjectOptions, Preprocessing, total=False):
    """And what the model may not say of itself."""

    classes: Annotated[Classes, Option("The names of the model's outputs in order. Default: its own, or the data's.")]
    trained_on: TrainedOnOption
    checkpoint: Annotated[str | Path | None, Option("The weights, where the model is a spec.")]
    prediction_column: Annotated[str | None, Option("A table's column of predictions.")]
    positive_class: Annotated[str | None, Option("The class whose score it is, where there is only one.")]
    describer: Annotated[str | None, Option("The model that puts words to items. Default: CLIP ViT-B/32, or CLAP.")]


class DiagnoseOptions(ModelOptions, total=False):
    """The options of `diagnose`. Those from here on are the audit's."""

    split: Annotated[str | None, Option("train, val, test or all. Default: train and val.")]
    by: Annotated[Columns, Option("More slices to check, such as age:4. Metadata is always checked.", ())]
    words: Annotated[str | Path | Sequence[str], Option("More words to try, or a file with one a line.", ())]
    sample: Annotated[int | None, Option("Items to describe. Default: as in any audit.")]
    name: Name
    replace: Replace
    seed: Seed
