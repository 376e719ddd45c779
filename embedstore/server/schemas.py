"""The field types and request bodies that routes share."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from embedstore.server import limits

Text = Annotated[str, Field(min_length=1, max_length=limits.MAX_TEXT)]
ItemId = Annotated[str, Field(min_length=1, max_length=limits.MAX_ID)]
ItemIds = Annotated[list[ItemId], Field(max_length=limits.MAX_IDS)]
Texts = Annotated[list[Text], Field(min_length=1, max_length=limits.MAX_CONCEPTS)]
Count = Annotated[int, Field(ge=1, le=limits.MAX_K)]
Offset = Annotated[int, Field(ge=0, le=2**53)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Split = Literal["train", "val", "test"]


class Strict(BaseModel):
    """A misspelt field is refused, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class InSpace(Strict):
    backbone: Text | None = Field(None, description="The name or fingerprint of a stored backbone, if several fit.")


class InDataset(InSpace):
    dataset: Text | None = Field(None, description="May be left out where only one fits.")


class Filters(Strict):
    split: Split | None = None
    label: Text | None = None


class ItemFilters(Filters):
    where: list[Text] = Field(
        [],
        max_length=limits.MAX_K,
        description="Conditions on metadata, as COLUMN=VALUE. Those on one column are alternatives.",
    )
