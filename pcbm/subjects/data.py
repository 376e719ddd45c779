"""Reading a dataset for a model, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore.core import SPLITS, Embeddings, Space
from embedstore.errors import InputError, listing, not_found
from embedstore.feedback import progress, warn
from embedstore.spelling import option
from pcbm.core.halves import halves
from pcbm.core.lineage import TuningTarget, digest_rows, merge_digests
from pcbm.core.seen import Record, joined, training_record
from pcbm.core.tasks import Task
from pcbm.model.fitted import FittedModel
from pcbm.model.saving import bank_of

if TYPE_CHECKING:
    from embedstore import DatasetInfo, StoreLike

TRAINING_SPLITS = ("train", "val")
HELD_VALUES = 64_000_000  # embedding values held in memory: 125,000 items at 512 wide
_FEWEST_HELD = 50_000
_OF_EACH_LABEL = 40  # a sample keeps this many of each label, however rare
_BATCH = 16_384

Scorer = Callable[[np.ndarray], np.ndarray]  # from embeddings to logits


@dataclass(frozen=True)
class Sample:
    """The training and validation items: all of them, or as many as memory allows."""

    data: Embeddings
    total: int
    digest: str  # of all of them
    seen: Record  # likewise


@dataclass(frozen=True)
class Scored:
    """Several models' logits for the same items."""

    ids: np.ndarray
    labels: list[tuple[str, ...]]
    logits: dict[str, np.ndarray]
    groups: np.ndarray

    def unknown_labels(self, task: Task) -> list[str]:
        """A caveat, if the items have labels that the task lacks."""
        unknown = sorted({label for labels in set(self.labels) for label in labels} - set(task.classes))
        effect = "add nothing to the score" if task.kind == "multilabel" else "are left out"
        return [f"The model does not know the labels {listing(unknown)}. They {effect}."] if unknown else []

    def labelled(self, task: Task) -> "Scored":
        """The items that a score can count. In multi-label data, having no label is an answer too."""
        for caveat in self.unknown_labels(task):
            warn(caveat)
        if task.kind == "multilabel":
            return self
        if any(len(labels) > 1 for labels in self.labels):
            raise InputError("Some items have several labels, but the model gives one. Train on multi-label items.")
        keep = np.flatnonzero(task.encode(self.labels).any(axis=1))
        logits = {name: values[keep] for name, values in self.logits.items()}
        return Scored(self.ids[keep], [self.labels[row] for row in keep], logits, self.groups[keep])


def dataset_info(store: "StoreLike", dataset: str) -> "DatasetInfo":
    return store.datasets(dataset)[0]


def model_dataset(store: "StoreLike", model: FittedModel, dataset: str | None = None) -> tuple[str, Space]:
    """The dataset to use a model on, by default its own, and the space that the two share."""
    return store.resolve(dataset or model.lineage_.dataset or None, bank_of(model).space)


def own_dataset(store: "StoreLike", model: FittedModel) -> str | None:
    """The dataset that a model was trained on, if the store still has it."""
    name = model.lineage_.dataset
    return name if name and store.datasets(name) else None


def split_names(split: str) -> tuple[str, ...]:
    if split != "all" and split not in SPLITS:
        raise not_found("split", split, [*SPLITS, "all"])
    return SPLITS if split == "all" else (split,)


def batches(store: "StoreLike", dataset: str, space: Space, splits: Iterable[str]) -> Iterator[Embeddings]:
    for split in splits:
        yield from filter(len, store.iter_embeddings(dataset, space, split=split, batch_size=_BATCH))


def split_items(
    store: "StoreLike", model: FittedModel, dataset: str | None, split: str | None
) -> tuple[Embeddings, str]:
    """A split's items and its name: by default "test" in the model's own dataset, and "all" in another."""
    dataset, space = model_dataset(store, model, dataset)
    split = split or ("test" if dataset == model.lineage_.dataset else "all")
    names = split_names(split)
    items = store.embeddings(dataset, space, split=names[0] if len(names) == 1 else None)
    if not len(items):
        raise InputError(
            f"The split {split!r} of {dataset!r} has no items. Choose another, or {option('split', 'all')}."
        )
    return items, split


def tuning_half(store: "StoreLike", model: FittedModel, target: TuningTarget) -> Embeddings:
    """The half of its target that a fine-tuning edit trains on."""
    return halves(split_items(store, model, target["dataset"], target["split"])[0], target["seed"])[0]


def score_batches(source: Iterable[Embeddings], task: Task, scorers: Mapping[str, Scorer]) -> Scored:
    ids, groups, labels = [np.zeros(0, str)], [np.zeros(0, int)], list[tuple[str, ...]]()
    logits: dict[str, list[np.ndarray]] = {name: [] for name in scorers}
    with progress("Scoring") as advance:
        for batch in source:
            ids.append(batch.ids)
            groups.append(batch.groups)
            labels += batch.labels
            for name, scorer in scorers.items():
                logits[name].append(scorer(batch.vectors))
            advance(len(batch))
    joined = {name: np.concatenate(parts or [np.zeros((0, task.rows), np.float32)]) for name, parts in logits.items()}
    return Scored(np.concatenate(ids), labels, joined, np.concatenate(groups))


def training_sample(
    store: "StoreLike", dataset: str, space: Space, seed: int = 0, *, most_items: int | None = None
) -> Sample:
    """One pass over the training and validation items, keeping those that draw the lowest lots."""
    limit, generator = max(_FEWEST_HELD, HELD_VALUES // space.dim), np.random.default_rng(seed)
    limit = min(limit, most_items or limit)
    kept: list[tuple[Embeddings, np.ndarray]] = []
    seen: dict[str, int] = {}
    digests, records, total = [], [], 0
    with progress("Reading") as advance:
        for batch in batches(store, dataset, space, TRAINING_SPLITS):
            digests.append(digest_rows(batch))
            records.append(training_record(batch))
            total += len(batch)
            kept.append((batch, np.where(_among_first(batch, seen), -1, generator.random(len(batch)))))
            if sum(len(part) for part, _ in kept) > 1.25 * limit:
                _thin(kept, limit)
            advance(len(batch))
    if not kept:
        raise InputError(f"The dataset {dataset!r} has no training items. Give some items the split 'train'.")
    _thin(kept, limit)
    return Sample(concatenate([part for part, _ in kept]), total, merge_digests(digests), joined(records))


def _among_first(batch: Embeddings, seen: dict[str, int]) -> np.ndarray:
    first = np.zeros(len(batch), bool)
    for row, labels in enumerate(batch.labels):
        for label in labels:
            seen[label] = seen.get(label, 0) + 1
            if seen[label] <= _OF_EACH_LABEL:
                first[row] = True
    return first


def _thin(kept: list[tuple[Embeddings, np.ndarray]], limit: int) -> None:
    lots = np.concatenate([drawn for _, drawn in kept])
    if len(lots) > limit:
        highest = np.partition(lots, limit - 1)[limit - 1]
        for position, (part, drawn) in enumerate(kept):  # in place, so that no second copy piles up
            kept[position] = part.take(drawn <= highest), drawn[drawn <= highest]


def concatenate(parts: Sequence[Embeddings]) -> Embeddings:
    columns = ("ids", "vectors", "splits", "groups", "hashes")
    arrays: dict[str, Any] = {column: np.concatenate([getattr(part, column) for part in parts]) for column in columns}
    return replace(parts[0], labels=[labels for part in parts for labels in part.labels], **arrays)
