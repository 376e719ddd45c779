"""The options of evaluate, compare, check and predict."""

from typing import Annotated, TypedDict

from pcbm.core.options import By, Columns, ConceptsOnly, Dataset, Option, OwnDataset, Seed, Split
from pcbm.subjects.options import OutsideOptions, ReadingOptions, SubjectOptions

AuditSlices = Annotated[str | None, Option("Also score the slices that this audit found.", metavar="NAME")]


class EvaluateOptions(OutsideOptions, total=False):
    """The options of `evaluate`."""

    dataset: OwnDataset
    split: Split
    by: By
    audit: AuditSlices
    concepts_only: ConceptsOnly


class CompareOptions(ReadingOptions, total=False):
    """The options of `compare`."""

    dataset: Dataset
    split: Split
    by: Annotated[
        Columns,
        Option(
            "More slices, such as age:10. Every column is checked anyway.",
            (),
            metavar="COLUMN",
            plain=list[str],
            limit=10,
        ),
    ]
    audit: AuditSlices
    concepts: Annotated[bool, Option("Search for words that go with the changes.", True)]
    describer: Annotated[
        str | None, Option("The model for that. Default: as in an audit.", metavar="SPEC", served=False)
    ]
    seed: Seed


class CheckOptions(SubjectOptions, total=False):
    """The options of `check`."""

    dataset: Annotated[str | None, Option("The items, in place of the rules' dataset.", metavar="NAME")]


class PredictOptions(TypedDict, total=False):
    """The options of `predict`."""

    concepts_only: ConceptsOnly
