"""Building banks of concept activation vectors (CAVs) from examples."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from embedstore.concepts.cav import attributes
from embedstore.concepts.cav.attributes import CUB_TABLE, as_marks, read_marks
from embedstore.concepts.cav.bank import EXAMPLES, Pool, cav_bank, example_pools, label_pools, marked_pool, within
from embedstore.concepts.cav.recognition import Recognizer
from embedstore.concepts.options import CavOptions
from embedstore.concepts.saved_banks import SavedBanks
from embedstore.concepts.text.anchors import datasets_in
from embedstore.core.bank import ConceptBank
from embedstore.core.records import Embeddings
from embedstore.errors import InputError, listing
from embedstore.feedback import warn
from embedstore.readers import read_examples
from embedstore.spelling import advice


class ExampleBanks(SavedBanks):
    """Each builder takes the keywords of `CavOptions`, and returns the new bank. None uses a test item."""

    def from_labels(self, dataset: str | None = None, **options: Unpack[CavOptions]) -> ConceptBank:
        """A CAV for each label of a dataset.

        Raises:
            InputError: The dataset has no labels.
        """
        name, data = self._claim("cav", options, CavOptions), self._store.embeddings(dataset, options.get("backbone"))
        if self._info(data.dataset).role == "examples":
            return self._example_bank(name, data, options)
        if not data.classes:
            remedy = advice(cli="Use --examples or --attributes.", python="Use `from_examples` or `from_attributes`.")
            raise InputError(f"The dataset {data.dataset!r} has no labels. {remedy}".strip())
        found = within(label_pools(data), data.splits != "test")
        return self._cav_bank(name, data, found, "labels", options)

    def from_examples(
        self, folder: str | Path, *, dataset: str | None = None, **options: Unpack[CavOptions]
    ) -> ConceptBank:
        """A CAV for each folder of examples. The examples are embedded, and stored as a dataset of their own.

        Args:
            folder: Holds `<concept>/{positives,negatives}/*`, or `<concept>/*` with the other concepts as negatives.
            dataset: Decides the backbone, where the store has several.
            **options: See `CavOptions`.
        """
        name, space = self._claim("examples", options, CavOptions), self._space(dataset, options.get("backbone"))
        source = read_examples(folder)
        taken = any(info.role != "examples" for info in self._store.datasets(source.name))
        stored_as = f"{source.name}-examples" if taken else source.name
        # Pruned, so that a file taken out of the folders no longer shapes its concept.
        self._store.ingest(source, dataset=stored_as, backbone=self._store.load_backbone(space), prune=True)
        return self._example_bank(name, self._store.embeddings(stored_as, space), options)

    def from_attributes(
        self,
        table: str | Path | Mapping[str, Any] | None = None,
        *,
        dataset: str | None = None,
        min_classes: int | None = None,
        **options: Unpack[CavOptions],
    ) -> ConceptBank:
        """A CAV for each attribute.

        Args:
            table: Attributes by class or by item, as a file or a mapping. By default the items' own metadata.
            dataset: The items that the table describes.
            min_classes: Give each class what most of its items have, and keep the attributes that this many classes
                have and as many lack. CUB gets this by default.
            **options: See `CavOptions`.

        Raises:
            InputError: The table names none of the dataset's classes or items.
        """
        name = self._claim("attributes", options, CavOptions)
        data = self._store.embeddings(dataset, options.get("backbone"))
        if table is None:
            found = attributes.metadata_pools(data, self._store.items(data.dataset))
            is_cub = self._info(data.dataset).layout == "cub"
        elif isinstance(table, Mapping):
            found, is_cub = attributes.table_pools(data, as_marks(table, "The table")), False
        else:
            found = attributes.table_pools(data, read_marks(Path(table).expanduser()))
            is_cub = Path(table).name == CUB_TABLE
        if min_classes is None and is_cub:
            min_classes = attributes.koh_minimum(len(data.classes))
        if min_classes:
            found = attributes.by_majority(data, within(found, data.splits != "test"), min_classes)
        return self._cav_bank(name, data, within(found, data.splits != "test"), "attributes", options)

    def from_items(
        self,
        marked: Mapping[str, tuple[Sequence[str], Sequence[str]]],
        dataset: str | None = None,
        **options: Unpack[CavOptions],
    ) -> ConceptBank:
        """A CAV for each concept, from stored items that are marked as showing it and as not showing it.

        A concept is scored only on its marks, which takes four of each kind. Its name has no effect on its vector.

        Args:
            marked: `{concept: (positive ids, negative ids)}`. One positive is enough. Without negatives, random
                items stand in for them, and the concept gets no score.
            dataset: The dataset of those items.
            **options: See `CavOptions`.

        Raises:
            NotFoundError: An id is unknown.
            InputError: An id is on both sides.
        """
        name = self._claim("marked", options, CavOptions)
        ids = sorted({id for sides in marked.values() for side in sides for id in side})
        needs_others = not all(negatives for _, negatives in marked.values())
        data = self._store.embeddings(dataset, options.get("backbone"), ids=None if needs_others else ids)
        found = {concept: marked_pool(data, concept, *sides) for concept, sides in marked.items()}
        options.setdefault("examples", max([EXAMPLES, *(len(side) for sides in marked.values() for side in sides)]))
        return self._cav_bank(name, data, within(found, data.splits != "test"), "items", options)

    def _example_bank(self, name: str, data: Embeddings, options: CavOptions) -> ConceptBank:
        tasks = [other for other in datasets_in(self._store, data.space) if self._info(other).role == "data"]
        examples, usable = Recognizer(data), np.ones(len(data), bool)
        for task in tasks:
            for tested in self._store.iter_embeddings(task, data.space, split="test"):
                usable &= ~examples.shared(tested)
        if not usable.all():
            warn(f"Test items never shape a concept, so these examples are left out: {listing(data.ids[~usable], 3)}.")
        found = example_pools(data, self._store.items(data.dataset))
        return self._cav_bank(name, data, within(found, usable), "examples", options)

    def _cav_bank(
        self, name: str, data: Embeddings, found: Mapping[str, Pool], source: str, options: CavOptions
    ) -> ConceptBank:
        method, examples, seed = options.get("method", "svm"), options.get("examples", EXAMPLES), options.get("seed", 0)
        bank = cav_bank(data, found, name=name, source=source, method=method, examples=examples, seed=seed)
        return self._finish(bank, options)
