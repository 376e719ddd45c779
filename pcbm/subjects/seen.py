"""Which items a model has learnt from. Where nothing says so, that is unknown, and never guessed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import SPLITS, Embeddings, Space
from embedstore.errors import InputError, not_found
from embedstore.feedback import note
from embedstore.spelling import option
from pcbm.core.seen import Record, Seen, content_keys, joined
from pcbm.subjects.data import batches

if TYPE_CHECKING:
    from embedstore import DatasetInfo, StoreLike

TrainedOn = str | Sequence[str] | None
_FITTING = ("train", "tuning")  # the uses in a record that shape weights; "val" items only choose settings


@dataclass(frozen=True, eq=False)
class Exposure:
    """What a model was fitted on: whole splits of a dataset, by its user's word, and the items of our own record."""

    store: "StoreLike" = field(repr=False)
    dataset: str
    space: Space
    splits: tuple[str, ...] | None  # None where nobody has said
    record: Record = field(default_factory=dict)
    same_table: bool = False  # the record was made of this very table, so hashes alone know its items

    def seen(self, data: Embeddings) -> np.ndarray | None:
        """Marks the items that the model was fitted on, and their exact copies. None where that is unknown."""
        return None if self.splits is None else self.surely_seen(data)

    def surely_seen(self, data: Embeddings) -> np.ndarray:
        found = np.isin(data.splits, self.splits or ())
        if found.all():
            return found
        rest = np.flatnonzero(~found)
        found[rest] = np.isin(content_keys(data.hashes[rest].tolist()), self._keys_given(data, found))
        if self._recorded and not self.same_table and not found.all():
            from embedstore.concepts import Recognizer  # slow to import, and most scores need none

            found |= Recognizer(data).sketched(np.concatenate([one.sketches for one in self._recorded]))
        return found

    def after_fitting(self, data: Embeddings) -> "Exposure":
        """That of the same model once it has also been fitted on these items."""
        return replace(self, record=joined([self.record, {"tuning": Seen.of(data)}]), same_table=False)

    def as_record(self) -> Record:
        """With the items of the splits as they are now, so that they are known in any dataset and after any change."""
        return joined([self.record, *({"train": Seen.of(batch)} for batch in self._of_splits())])

    @property
    def _recorded(self) -> list[Seen]:
        return [self.record[use] for use in _FITTING if use in self.record]

    @cached_property
    def _keys(self) -> np.ndarray:
        of_splits = (content_keys(batch.hashes.tolist()) for batch in self._of_splits())
        return np.concatenate([np.zeros(0, np.int64), *of_splits, *(one.keys for one in self._recorded)])

    def _keys_given(self, data: Embeddings, of_splits: np.ndarray) -> np.ndarray:
        """The splits are not read again where `data` holds the whole of them."""
        size = sum(self.store.count(self.dataset, split=split) for split in self.splits or ())
        if not size or data.dataset != self.dataset or of_splits.sum() != size:
            return self._keys
        return np.concatenate([content_keys(data.hashes[of_splits].tolist()), *(one.keys for one in self._recorded)])

    def _of_splits(self) -> Iterator[Embeddings]:
        return batches(self.store, self.dataset, self.space, self.splits or ())


def trained_splits(info: "DatasetInfo", trained_on: TrainedOn) -> tuple[str, ...] | None:
    """The splits that an outside model was trained on: those that its user names, or else the train split they gave.

    A test split that ingest drew was cut from the training items afterwards, so it goes wherever they go.
    """
    words = [trained_on] if isinstance(trained_on, str) else trained_on or ()
    names = {name.strip() for word in words for name in word.split(",")}
    for name in names - {*SPLITS, "all", "none"}:
        raise not_found("split", name, [*SPLITS, "all", "none"])
    if len(names) > 1 and names & {"all", "none"}:
        raise InputError(f"Give {option('trained_on')} either splits, or one of all and none.")
    if not names:
        if not info.given_splits:
            return None
        only_val = info.given_splits == ["val"] and "val" not in info.splits  # which ingest cuts into train and test
        names = {"none" if only_val else "train"}
    if info.automatic_split and len(names & {"train", "test"}) == 1:
        note(f"The test split of {info.name!r} was drawn from its training items at ingest, so both count as seen.")
        names |= {"train", "test"}
    return tuple(split for split in SPLITS if split in names or "all" in names)


def how_to_say() -> str:
    """The remedy for not knowing what a model was trained on."""
    return (
        f"Add {option('trained_on', 'none')} if it never saw them, or {option('trained_on', 'all')} if they are its "
        "training data. Or ingest them with the splits that it was trained with."
    )
