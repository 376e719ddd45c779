"""Write a model again with a new last layer, in the format that it came in."""

import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones.checkpoints import Checkpoint, State
from embedstore.backbones.heads import named_head
from embedstore.backbones.layers import build_encoder
from embedstore.backbones.network import load_network
from embedstore.backbones.runners import example_batch
from embedstore.core.records import Head
from embedstore.core.spaces import BackboneSpec
from embedstore.errors import BackboneError, InputError, listing

_WRAPPERS = re.compile(r"^((module|_orig_mod)\.)+")


class Rewrite:
    """A model and the tensors that take the place of its own. Making one writes nothing."""

    def __init__(self, spec: BackboneSpec, head: Head, layers: Mapping[str, np.ndarray]) -> None:
        self._network = network = load_network(spec)
        model = network.model.cpu().float().eval().requires_grad_(False)
        _, last = build_encoder(network, spec.layer, example_batch(network.frontend))
        if last is None:
            raise BackboneError(f"{spec} ends in no linear layer on its vectors, so there is none to replace.")
        self._checkpoint = Checkpoint(Path(spec.checkpoint)) if spec.checkpoint else None
        self._old = model.state_dict()
        if unknown := [name for name, new in layers.items() if new.shape != getattr(self._old.get(name), "shape", 0)]:
            raise InputError(f"{spec} has no weights like {listing(unknown, 3)}. Name the model that was trained.")
        self._head = head = _in_order_of(named_head(last.head, network, None, spec), head)
        self._new = {name: torch.tensor(values) for name, values in layers.items()}
        self._new |= new_layers(model, last.names, head, spec)
        if not all(values.isfinite().all() for values in self._new.values()):
            raise InputError("The new weights are NaN or infinite. Fit them again, with a penalty.")

    def check(self) -> None:
        """Fail now where `to_file` would."""
        if self._checkpoint:
            self._changes(self._checkpoint.weights_in(self._checkpoint.contents())[0])

    def to_file(self, path: Path) -> None:
        with _staging(path) as staging:
            if self._checkpoint:
                self._rewrite(self._checkpoint, staging / path.name)
            elif self._network.write:
                self._network.write(self._changed_model(), staging / path.name)
            else:
                _save_weights(self._old | self._new, staging / path.name)

    def to_folder(self, folder: Path) -> None:
        """As the model's own library saves it."""
        model, save, classes = self._changed_model(), self._network.save, self._head.classes
        assert save is not None
        recipe = self._network.frontend if self._network.stated.given() else None
        with _staging(folder / "model") as staging:
            save(model, staging, classes, recipe)

    def _changed_model(self) -> nn.Module:
        if any(values.shape != self._old[key].shape for key, values in self._new.items()):
            raise InputError("The new head has another number of outputs than the model. Only a torch file takes that.")
        self._network.model.load_state_dict(self._new, strict=False)
        return self._network.model

    def _changes(self, state: Mapping[str, Any]) -> State:
        """The new tensors under the file's own keys, in its own number formats."""
        keys = {name: _key_of(name, self._old[name], state, self._checkpoint) for name in self._new}
        changes = {key: self._new[name].to(state[key].dtype) for name, key in keys.items()}
        if not all(values.isfinite().all() for values in changes.values()):
            raise InputError(f"The new weights overflow the number format of {self._checkpoint}. Use a penalty.")
        return changes

    def _rewrite(self, checkpoint: Checkpoint, draft: Path) -> None:
        storages: list[Any] = []  # in the order of the file's records

        def on_cpu(storage: Any, device: str) -> Any:
            storages.append(storage)
            return storage

        saved = checkpoint.contents(on_cpu)
        state, *others = checkpoint.weights_in(saved)
        changes = self._changes(state)
        edits = [(state, changes), *((other, _as_twin(other, {**state, **changes})) for other in others)]
        if any(new for _, new in edits[1:]):
            feedback.note("Both sets of weights now hold the repaired model, so either can be loaded.")
        if draft.suffix == ".safetensors":
            _save_weights({**state, **changes}, draft, checkpoint.metadata())
        elif not checkpoint.foreign_classes():
            for tensors, new in edits:
                tensors.update(new)
            torch.save(saved, draft)
        elif all(values.shape == tensors[key].shape for tensors, new in edits for key, values in new.items()):
            # Objects that were not safe to load cannot be saved again, so every other record is copied as it is.
            numbers = {storage.data_ptr(): number for number, storage in enumerate(storages)}
            written = [tensors[key].data.copy_(values) for tensors, new in edits for key, values in new.items()]
            records = {numbers[values.untyped_storage().data_ptr()] for values in written}
            _copy_archive(checkpoint.path, draft, {f"data/{number}": storages[number] for number in records})
        else:
            feedback.warn(f"Only the weights of {checkpoint} are kept, as its other contents are not safe to load.")
            _save_weights({**state, **changes}, draft)


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    """A folder whose files move beside `target` once all are whole.

    Its name is plain and always the same, so what a killed process leaves is seen, and goes at the next write.
    """
    staging = target.with_name(f"{target.name}.unfinished")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        yield staging
        for file in sorted(staging.iterdir()):
            file.replace(target.with_name(file.name))
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def new_layers(model: nn.Module, names: Sequence[str], head: Head, spec: BackboneSpec) -> State:
    """The tensors that make these layers of the model this head, by their keys in its state dict."""
    return {
        f"{name}.{key}": values
        for name, part in zip(names, _parts(head, len(names)), strict=True)
        for key, values in _as_layer(part, model.get_submodule(name).state_dict(), spec).items()
    }


def _parts(head: Head, count: int) -> list[Head]:
    """The layers whose mean is the head, each on its share of the vector."""
    if count == 1:
        return [head]
    return [replace(head, weights=count * part) for part in np.array_split(head.weights, count, axis=1)]


def _in_order_of(own: Head | None, head: Head) -> Head:
    """A model that names its outputs keeps their order."""
    if not (own and own.classes and head.classes and sorted(own.classes) == sorted(head.classes)):
        return head
    rows = [head.classes.index(name) for name in own.classes]
    return Head(head.weights[rows], head.bias[rows], own.classes, head.multilabel)


def _as_layer(head: Head, old: State, spec: BackboneSpec) -> State:
    """The head as the tensors of a layer like `old`."""
    weights, bias = np.asarray(head.weights, np.float32), np.asarray(head.bias, np.float32)
    outputs, width = old["weight"].shape[:2]
    if weights.ndim != 2 or weights.shape[1] != width or bias.shape != weights.shape[:1]:
        raise InputError(
            f"The last layer of {spec} needs rows of {width} weights and a bias for each, not the shapes "
            f"{weights.shape} and {bias.shape}."
        )
    if (outputs, len(bias)) == (1, 2) and not head.multilabel:  # one logit for the second of two classes
        weights, bias = np.diff(weights, axis=0), np.diff(bias)
    elif (outputs, len(bias)) == (2, 1):
        weights, bias = np.concatenate([-weights, weights]) / 2, np.concatenate([-bias, bias]) / 2
    if len(bias) != outputs:
        feedback.warn(f"The last layer now has {len(bias):,} outputs, not {outputs:,}. Build the model with as many.")
    layer = {"weight": torch.tensor(weights).reshape(len(bias), *old["weight"].shape[1:])}
    if "bias" in old:
        return layer | {"bias": torch.tensor(bias)}
    if bias.any():
        raise InputError(f"The last layer of {spec} has no bias, and the new head needs one. Fit the head without it.")
    return layer


def _key_of(name: str, values: Tensor, state: Mapping[str, Any], origin: object) -> str:
    """What the file calls a tensor. A wrapper may have put its own name first, and a library may have renamed it."""
    equal = [key for key, saved in state.items() if isinstance(saved, Tensor) and saved.shape == values.shape]
    equal = [key for key in equal if torch.equal(state[key].float(), values)]
    if not equal:
        raise BackboneError(f"Cannot tell which weights of {origin} are {name!r}. Save the model's own state dict.")
    if named := [key for key in equal if f".{key}".endswith(f".{name}")]:
        return min(named, key=len)
    return max(equal, key=lambda key: SequenceMatcher(None, key, name).ratio())


def _as_twin(other: Mapping[str, Any], repaired: Mapping[str, Any]) -> State:
    """The repaired model under the keys of the file's other set of weights. A new head alone would not fit that set."""
    tensors = {_WRAPPERS.sub("", key): values for key, values in repaired.items() if isinstance(values, Tensor)}
    found = {key: tensors.get(_WRAPPERS.sub("", key)) for key, values in other.items() if isinstance(values, Tensor)}
    return {key: values.to(other[key].dtype, copy=True) for key, values in found.items() if values is not None}


def _save_weights(state: Mapping[str, Any], draft: Path, metadata: dict[str, str] | None = None) -> None:
    tensors = {key: values for key, values in state.items() if isinstance(values, Tensor)}
    if draft.suffix == ".safetensors":  # which refuses tensors that share memory
        apart = {key: values.detach().contiguous().clone() for key, values in tensors.items()}
        save_file(apart, draft, metadata or {"format": "pt"})
    else:
        torch.save(tensors, draft)


def _copy_archive(source: Path, draft: Path, storages: Mapping[str, Any]) -> None:
    """Copy a torch file, with these storages in place of the records of their names."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(draft, "w") as new:
        for record in old.infolist():
            storage = storages.get(record.filename.partition("/")[2])
            with new.open(record.filename, "w", force_zip64=record.file_size > zipfile.ZIP64_LIMIT) as written:
                if storage is None:
                    with old.open(record) as unchanged:
                        shutil.copyfileobj(unchanged, written)
                else:
                    written.write(torch.empty(0, dtype=torch.uint8).set_(storage).numpy().tobytes())
