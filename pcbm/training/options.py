"""The options of train, sweep, suggest and explain."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from pcbm.concepts.options import Attributes, Backbone, Banks, ConceptLabels, Projection
from pcbm.core.options import ConceptsOnly, Dataset, Name, Option, OwnDataset, Replace, Seed


def _read_words(path: Path) -> list[str]:
    from embedstore.readers import read_lines

    return read_lines(path)


class FitOptions(TypedDict, total=False):
    """What every fit of concept weights takes."""

    recipe: Annotated[
        Literal["default", "paper"], Option("paper: SGD and Adam on raw features, at λ = 2 unless given.", "default")
    ]
    projection: Projection
    l1_ratio: Annotated[float, Option("The L1 share of the elastic net.", 0.99, metavar="SHARE")]
    standardize: Annotated[bool, Option("Centre and scale features on the training items.", True)]
    seed: Seed


class ModelOptions(FitOptions, total=False):
    """The settings of a `PCBM`."""

    nec: Annotated[float | None, Option("At most N weights a class, on average. Default: 5.", metavar="N", limit=1e6)]
    lam: Annotated[float | None, Option("The paper's λ, divided by concepts × classes.", metavar="L", limit=1e9)]
    lam_raw: Annotated[float | None, Option("The elastic net's strength, undivided.", metavar="L", limit=1e9)]
    positive: Annotated[
        bool | None,
        Option(
            "Only positive weights, on concepts that a class's items show. The default, unless λ is given.",
            flag="--positive/--unconstrained",
        ),
    ]
    hybrid: Annotated[bool, Option("Add a residual on the embedding (PCBM-h).", False)]


class DataOptions(TypedDict, total=False):
    """What a model learns from. Several banks are merged."""

    dataset: Dataset
    backbone: Backbone
    banks: Banks
    mimic: Annotated[bool, Option("Fit the original head's outputs, not the labels.", False)]


class TrainOptions(DataOptions, ModelOptions, total=False):
    """The options of `train`."""

    without: Annotated[Sequence[str], Option("Leave a concept out. Repeatable.", (), metavar="CONCEPT")]
    without_labels: Annotated[
        bool | None,
        Option(
            "Leave out the concepts that are just the task's labels. The default, unless λ is given.",
            flag="--without-labels/--with-labels",
        ),
    ]
    sparsest: Annotated[bool, Option("Take the fewest weights within one point of the best validation score.", False)]
    properties: Annotated[
        str | Path | Mapping[str, Any] | None,
        Option("What is true of your classes, as `gull: grey back | beach`.", metavar="FILE", plain=Path, served=False),
    ]
    any_word: Annotated[bool, Option("Let any word of the vocabulary explain any class, look-alikes too.", False)]
    drop_failing: Annotated[
        bool, Option("Leave out the concepts whose report card fails on the training items.", False)
    ]
    mapping: ConceptLabels
    attributes: Attributes
    controls: Annotated[bool, Option("Also fit a linear probe and a model on random directions.", True)]
    name: Name
    replace: Replace


class PathOptions(TypedDict, total=False):
    """The penalties of a sweep."""

    lams: Annotated[Sequence[float], Option("The paper's λ. Repeatable.", (), flag="--lam", metavar="L")]
    steps: Annotated[int, Option("Penalties to try, without --lam.", 16, metavar="N", least=1, most=200)]
    seeds: Annotated[int, Option("Repeat on N resamples of the items.", 1, metavar="N", least=1, most=100)]


class SweepOptions(DataOptions, FitOptions, PathOptions, total=False):
    """The options of `sweep`."""


class SuggestOptions(TypedDict, total=False):
    """The options of `suggest`."""

    banks: Banks
    words: Annotated[
        Sequence[str], Option("Candidates, one a line.", (), metavar="FILE", plain=Path, read=_read_words, served=False)
    ]
    k: Annotated[int, Option("How many to list.", 10, flag="-k", metavar="N", least=1)]
    add: Annotated[int | None, Option("Train a new model with the best N added.", metavar="N", least=1)]
    concepts: Annotated[
        Sequence[str], Option("Add this candidate instead. Repeatable.", (), flag="--concept", metavar="NAME")
    ]
    name: Name
    replace: Replace


class ExplainOptions(TypedDict, total=False):
    """The options of `explain`."""

    dataset: OwnDataset
    label: Annotated[
        str | None, Option("Only this class. Default for an item: its likeliest.", flag="--class", metavar="LABEL")
    ]
    concepts_only: ConceptsOnly
