"""Anything that yields samples: a torch Dataset or DataLoader, a list, or arrays with their labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from embedstore.core.classes import names_in_order
from embedstore.core.records import Item
from embedstore.errors import EmbedstoreError, InputError
from embedstore.readers.columns import SYNONYMS
from embedstore.readers.names import key
from embedstore.readers.objects import frames
from embedstore.readers.objects.contents import Content, Unscaler, as_content, is_array, modality_in
from embedstore.readers.objects.examples import Example, Part, label_names
from embedstore.readers.objects.samples import Sample, alone, labels_of, originals, parse
from embedstore.readers.options import ReadOptions

_SCALING_SAMPLE = 64
_OF_ALL_ITEMS = ("SequentialSampler", "RandomSampler", "WeightedRandomSampler", "DistributedSampler")


@dataclass(frozen=True)
class Pairs:
    """Inputs and their labels, as a Dataset."""

    inputs: Any
    labels: Any

    @classmethod
    def of(cls, inputs: Any, labels: Any) -> "Pairs":
        if len(inputs) != len(labels):
            raise InputError(f"There are {len(inputs):,} inputs and {len(labels):,} labels. Give one label for each.")
        # A pandas Series is indexed by its index, and not by position.
        return cls(*(values.to_numpy() if hasattr(values, "to_numpy") else values for values in (inputs, labels)))

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, position: int) -> tuple[Any, Any]:
        return self.inputs[position], self.labels[position]


def is_a(value: Any, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(value).__mro__)


def read_dataset(data: Any, options: ReadOptions, classes: Sequence[str] | None, rate: int | None) -> Part:
    loader = data if is_a(data, "DataLoader") else None
    dataset = loader.dataset if loader is not None else data
    collate = _own_collate(loader) if loader is not None else None
    if is_a(dataset, "IterableDataset") or not (hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")):
        return _read_stream(dataset, collate, options, classes, rate)
    rows, shuffled = _rows_of(loader) if loader is not None else (range(len(dataset)), False)
    return replace(_Rows(dataset, rows, collate, options, classes, rate).part(), shuffled=shuffled)


def _read_stream(
    stream: Iterable[Any], collate: Any, options: ReadOptions, classes: Sequence[str] | None, rate: int | None
) -> Part:
    own, rate = _own_classes(stream), rate or _attribute(stream, "sample_rate")

    def part(samples: list[Any]) -> Part:
        return _Rows(samples, range(len(samples)), collate, options, label_names(own, classes), rate).part()

    def again() -> Iterator[Example]:
        return part(list(islice(stream, _SCALING_SAMPLE))).examples()

    return replace(part(list(stream)), classes=own, again=None if isinstance(stream, Iterator) else again)


def _own_collate(loader: Any) -> Callable[[list[Any]], Any] | None:
    if loader.batch_sampler is None:
        raise InputError("The DataLoader has batch_size=None, so its items may be batches. Give its Dataset instead.")
    return None if getattr(loader.collate_fn, "__module__", "").startswith("torch.utils.data") else loader.collate_fn


def _rows_of(loader: Any) -> tuple[Sequence[int], bool]:
    """The positions that a loader draws from, each once, and whether it draws them in another order."""
    batches = loader.batch_sampler
    if type(batches).__name__ != "BatchSampler":
        return sorted({int(row) for batch in batches for row in batch}), True
    sampler = batches.sampler
    if type(sampler).__name__ in _OF_ALL_ITEMS:
        return range(len(loader.dataset)), type(sampler).__name__ != "SequentialSampler"
    if isinstance(sampler, Sequence) or is_array(sampler):
        return list(dict.fromkeys(map(int, sampler))), False
    return sorted(set(map(int, getattr(sampler, "indices", sampler)))), True


def _layers(dataset: Any) -> Iterator[Any]:
    """A Dataset, and those that it only selects from or joins, as long as they number their classes alike."""
    yield dataset
    if type(dataset).__name__ == "Subset":
        yield from _layers(dataset.dataset)
    elif type(dataset).__name__ == "ConcatDataset" and len({str(_own_classes(one)) for one in dataset.datasets}) == 1:
        yield from _layers(dataset.datasets[0])


def _attribute(dataset: Any, name: str) -> Any:
    return next((found for layer in _layers(dataset) if (found := getattr(layer, name, None)) is not None), None)


def _own_classes(dataset: Any) -> list[str] | None:
    if _attribute(dataset, "target_transform") is not None:  # which may number them anew
        return None
    features = _attribute(dataset, "features")
    typed = [one.names for one in features.values() if hasattr(one, "names")] if isinstance(features, dict) else []
    if len(typed) == 1:
        return typed[0]
    return names_in_order(_attribute(dataset, "class_to_idx")) or names_in_order(_attribute(dataset, "classes"))


class _Rows:
    """Some positions of a Dataset. No sample is kept, so that data of any size can be read."""

    def __init__(
        self,
        dataset: Any,
        rows: Sequence[int],
        collate: Callable[[list[Any]], Any] | None,
        options: ReadOptions,
        classes: Sequence[str] | None,
        rate: int | None,
    ) -> None:
        if not len(rows):
            raise InputError(f"The {type(dataset).__name__} is empty. Give data with at least one item.")
        self._dataset, self._rows, self._collate, self._options = dataset, rows, collate, options
        self._own = _own_classes(dataset)
        self._names = label_names(self._own, classes)
        self._rate = rate or _attribute(dataset, "sample_rate") or self._samples(rows[0])[0].rate
        self._original = originals(dataset, self._rate)
        self._table = frames.rows_behind(dataset, options, classes)
        some = rows[:: len(rows) // _SCALING_SAMPLE + 1]
        self._unscaler = Unscaler(lambda: [self._samples(row)[1].main for row in some])
        root = _attribute(dataset, "root")
        self._root = Path(root).expanduser().absolute() if isinstance(root, str | Path) else None
        self._in_files = isinstance(self._content(rows[0]), Path)

    def part(self) -> Part:
        modality = modality_in(self._content(self._rows[0]))
        name = self._root.name if self._root else "data"
        return Part(name, self._rows, modality, self._examples, self._own, self._in_files)

    def _samples(self, row: int) -> tuple[Sample, Sample]:
        """As the Dataset yields it, and as the model is to get it."""
        try:
            sample = self._dataset[row]
            batch = self._collate([sample]) if self._collate else None
        except EmbedstoreError:
            raise
        except Exception as error:
            raise InputError(
                f"The {type(self._dataset).__name__} fails on its item {row:,} ({type(error).__name__}: {error}). "
                "Mend that item, or leave it out."
            ) from error
        first = parse(sample, self._options)
        return first, first if batch is None else parse(alone(batch), self._options)

    def _examples(self) -> Iterator[Example]:
        counters = self._counters()
        for row in self._rows:
            raw, sample = self._samples(row)
            item = self._table[row].item if self._table else Item(self._id(row))
            metadata = {**item.metadata, **raw.metadata(), **sample.metadata()}
            metadata = {name: value for name, value in metadata.items() if name not in counters}
            label = raw.label if sample.label is None else sample.label
            labels = item.labels if label is None else labels_of(label, self._names)
            group = self._group(metadata) or item.group
            item = replace(item, labels=() if self._options.unlabelled else labels, group=group, metadata=metadata)
            yield Example(item, row, partial(self._content, row), sample.given)

    def _counters(self) -> set[str]:
        """Many Datasets also yield the position, which would pass for a property of the item."""
        last = [(row, self._samples(row)[0].metadata()) for row in self._rows[-3:]]
        return {name for name in last[0][1] if all(metadata.get(name) == row for row, metadata in last)}

    def _id(self, row: int) -> str:
        file = self._content(row) if self._in_files else None
        if not isinstance(file, Path):
            return str(row)
        return (file.relative_to(self._root) if self._root and file.is_relative_to(self._root) else file).as_posix()

    def _group(self, metadata: dict[str, Any]) -> str | None:
        """A bare `group` is left alone: in a Dataset it is nearly always a class crossed with an attribute."""
        wanted = self._options.group_column
        usual = [name for name in SYNONYMS["group"].split() if not name.startswith("group")]
        names = [name for name in metadata if name == wanted or (wanted is None and key(name) in usual)]
        return str(metadata[names[0]]) if names else None

    def _content(self, row: int) -> Content:
        if self._table:
            return self._table[row].content()
        if (found := self._original(row)) is not None:
            return found
        raw, sample = self._samples(row)
        rate = raw.rate or self._rate
        for found in (raw.shown(rate), as_content(raw.main, rate)):
            if found is not None:
                return found
        if rate:
            raise InputError(
                "The data gives features of sound, and not its samples. Yield the samples and give the rest as "
                "`transform`, or keep that step in the Dataset's own `transform`."
            )
        return self._unscaler.picture(sample.main)
