"""The calls that add, correct and remove."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from embedstore.backbones.protocols import Backbone
from embedstore.core.preprocessing import Channels, Preprocessing, Size
from embedstore.core.queries import NewLabels, Scope, Which
from embedstore.core.records import Item, Source
from embedstore.core.results import IngestResult, Relabelling, Removal
from embedstore.errors import InputError
from embedstore.ingest.cluster import RayEngine
from embedstore.ingest.publishing import Policy
from embedstore.io.spreadsheets import write_label_changes
from embedstore.readers.detect import as_source
from embedstore.resolve.ingesting import BackboneChoice
from embedstore.spelling import option
from embedstore.storage.corrections import net_changes


class Changes(ABC):
    def ingest(
        self,
        source: str | Path | Source | Any,
        *,
        dataset: str | None = None,
        backbone: str | Backbone | None = None,
        checkpoint: str | Path | None = None,
        layer: str | None = None,
        classes: Sequence[str] | None = None,
        size: Size | None = None,
        resize: str | int | None = None,
        mean: Channels | None = None,
        std: Channels | None = None,
        precision: str | None = None,
        strict: bool = False,
        prune: bool = False,
        replace: bool = False,
        retry_failed: bool = False,
        seed: int | None = None,
        test_size: float | None = None,
        engine: Literal["local", "ray"] = "local",
        ray_address: str | None = None,
        ray_workers: int | None = None,
        **read_options: Any,
    ) -> IngestResult:
        """Embed a folder, manifest or known dataset, or import ready vectors. Only new content is embedded.

        A client uploads the files, which the store then keeps. Its `backbone` must be one that the store holds.

        Args:
            source: A path, what a reader returned, or data in memory, as for `read_objects`.
            dataset: The name to store it under. The default is the source's own.
            backbone: A spec such as "timm:resnet18.a1_in1k", or a loaded backbone. The default is the stored one.
            checkpoint: A file of weights for that architecture.
            layer: The layer to read, in place of the head's input.
            classes: The names of the head's outputs, in order.
            size: The pixels that the model takes, as 96 or (96, 128). This and the next three default to what the
                checkpoint says, then to what the store knows of it, then to the architecture's own.
            resize: "crop", "squash", or the short side from which the centre is cropped.
            mean: What is taken from pixels between 0 and 1: one number, or one for each channel.
            std: What they are then divided by.
            precision: "float32", or a faster and less exact one such as "int8".
            strict: Stop at the first item that cannot be read, and leave the dataset as it was.
            prune: Remove the items that the source no longer has.
            replace: Overwrite items of another source that have the same ids.
            retry_failed: Try again the unchanged files that could not be decoded before.
            seed: The seed of the automatic test split. None keeps the dataset's.
            test_size: The share to hold out where the source has no test split. None keeps the dataset's.
            engine: "local", or "ray" to embed in Ray's workers.
            ray_address: A running Ray cluster.
            ray_workers: How many workers Ray starts.
            **read_options: The fields of `ReadOptions`, and `sample_rate` for arrays of sound.

        Returns:
            How many items were embedded and reused, and which were left out.

        Raises:
            InputError: The source cannot be read.
            ConflictError: The source would overwrite other items, or seems unrelated to the dataset of its name.
            BackboneError: The backbone does not load.
            NotAllowedError: On a client, an option needs the server's own disk.
        """
        if engine not in ("local", "ray") or (engine == "local" and (ray_address or ray_workers)):
            needs = f"{option('ray_address')} and {option('ray_workers')} need {option('engine', 'ray')}"
            raise InputError(f"{option('engine')} is local or ray, and {needs}.")
        ray = RayEngine(ray_address, ray_workers) if engine == "ray" else None
        policy = Policy(strict, prune, replace, retry_failed, seed, test_size, ray)
        wanted = Preprocessing.of(size, resize, mean, std)
        choice = BackboneChoice(backbone, str(checkpoint) if checkpoint else None, layer, precision, classes, wanted)
        return self._ingest(as_source(source, read_options, classes), dataset, choice, policy)

    @abstractmethod
    def derive(
        self, name: str, dataset: str | None, items: Iterable[Item], *, replace: bool = False, add: bool = False
    ) -> None:
        """Save some items of a dataset as a new dataset, or add them to another. Nothing is embedded or copied.

        Args:
            name: The new dataset.
            dataset: The dataset that has the items.
            items: Its items, with the labels, splits, groups and metadata that they are to have.
            replace: Overwrite a dataset of that name. A server does so only where that one was derived too.
            add: Add the items to the stored dataset `name`, each with the id "DATASET/ID". Its own items stay as
                they are.

        Raises:
            ConflictError: The name is taken, or with `add` one of the ids is.
        """

    @abstractmethod
    def relabel(self, labels: NewLabels, dataset: str | None = None) -> Relabelling:
        """Give some items other labels, in one step that can be undone. Splits and vectors stay as they are.

        A later ingest keeps a corrected label for as long as the source still has the old one.

        Args:
            labels: For each item's id, its new label, or a list of all its new labels.
            dataset: The dataset.

        Returns:
            The changes, and the number by which to undo them. Items that had those labels already are left out.
        """

    @abstractmethod
    def undo_relabel(self, number: int | None = None, dataset: str | None = None) -> Relabelling:
        """Take back one call of `relabel`.

        Args:
            number: Which one. The default is the latest.
            dataset: The dataset.

        Returns:
            The changes that were taken back.

        Raises:
            ConflictError: A later call changed one of those items again.
        """

    @abstractmethod
    def relabellings(self, dataset: str | None = None) -> list[Relabelling]:
        """The calls of `relabel` that are still in effect, oldest first."""

    def export_label_changes(self, path: str | Path, dataset: str | None = None) -> int:
        """Write a .csv file with the `id`, `old_label` and `label` of each relabelled item, and return how many."""
        changes = net_changes(self.relabellings(dataset))
        write_label_changes(Path(path), changes)
        return len(changes)

    def remove(
        self,
        *,
        dataset: str | None = None,
        ids: Sequence[str] | None = None,
        backbone: Which = None,
        bank: str | None = None,
        model: str | None = None,
        audit: str | None = None,
    ) -> Removal:
        """Remove one thing, with the content that nothing else uses. Your own files are never touched.

        Args:
            dataset: A dataset, or the one that `ids` or `backbone` belongs to.
            ids: Some of its items.
            backbone: A backbone's vectors, from `dataset` or else from the whole store.
            bank: A bank. Models keep their own copy of it.
            model: A model.
            audit: An audit.

        Returns:
            What was removed.

        Raises:
            ConflictError: A dataset, bank or model depends on the backbone.
            NotAllowedError: A client named data. It may remove only banks, models and audits.
        """
        # Only None means "not given": an empty name or list must never widen to the whole dataset.
        of_data = any(part is not None for part in (dataset, ids, backbone))
        saved = [
            (kind, name) for kind, name in (("bank", bank), ("model", model), ("audit", audit)) if name is not None
        ]
        if len(saved) + of_data != 1:
            raise InputError("Name one thing to remove: a dataset, its items, a backbone, a bank, a model or an audit.")
        return self._remove_saved(*saved[0]) if saved else self._remove_data(Scope(dataset, backbone, ids=ids))

    @abstractmethod
    def _ingest(self, source: Source, dataset: str | None, choice: BackboneChoice, policy: Policy) -> IngestResult: ...

    @abstractmethod
    def _remove_saved(self, kind: str, name: str) -> Removal: ...

    @abstractmethod
    def _remove_data(self, scope: Scope) -> Removal: ...
