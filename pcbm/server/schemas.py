"""The request fields that the model routes share, with their limits."""

from typing import Annotated, Any, Literal

from pydantic import Field

from embedstore.server import MAX_CONCEPTS, Seed, Strict, Text, Texts
from pcbm.model.edits import METHODS, REMOVALS

MAX_BANKS = 50
MAX_EXAMPLES = 100  # items shown as one kind of evidence
MAX_SUSPECTS = 50  # each costs an edit
MAX_SAMPLES = 200  # of SmoothGrad; each costs a backward pass

Banks = Annotated[list[Text], Field(max_length=MAX_BANKS)]
Concepts = Annotated[list[Text], Field(max_length=MAX_CONCEPTS)]
Mapping = Annotated[
    dict[Text, Texts],
    Field(max_length=MAX_CONCEPTS, description="The labels or attributes that stand for each concept."),
]
Examples = Annotated[int, Field(ge=0, le=MAX_EXAMPLES)]
Splits = Literal["train", "val", "test", "all"]
Method: Any = Literal[tuple(METHODS)]
Removal: Any = Literal[REMOVALS]


class OfModel(Strict):
    model: Text | None = Field(None, description="May be left out where the store has only one.")


class OnDataset(OfModel):
    dataset: Text | None = Field(None, description="Default: the model's own dataset.")


class OnTarget(OnDataset):
    split: Splits | None = Field(None, description="Default: `test` of the model's own dataset, `all` of another.")
    seed: Seed = 0
