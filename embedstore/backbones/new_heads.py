"""Write a model's own checkpoint again, with only its last layer changed."""

import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from embedstore import feedback
from embedstore.backbones.checkpoints import Checkpoint, State
from embedstore.backbones.heads import named_head
from embedstore.backbones.layers import build_encoder
from embedstore.backbones.network import Network
from embedstore.backbones.runners import example_batch
from embedstore.core.records import Head
from embedstore.core.spaces import BackboneSpec
from embedstore.errors import BackboneError, InputError
from embedstore.io.drafts import drafting


def write(network: Network, spec: BackboneSpec, head: Head, path: Path) -> None:
    """See `embedstore.backbones.write_checkpoint`."""
    model = network.model.cpu().float().eval().requires_grad_(False)
    _, last = build_encoder(network, spec.layer, example_batch(network.frontend))
    if last is None:
        raise BackboneError(f"{spec} ends in no linear layer on its vectors, so there is none to replace.")
    old = model.get_submodule(last.names[0]).state_dict()
    new = _as_layer(_in_order_of(named_head(last.head, network, None, spec), head), old, spec)
    with drafting(path) as draft:
        if spec.checkpoint:
            _rewrite(Checkpoint(Path(spec.checkpoint)), last.names[0], old, new, draft)
        else:
            state = model.state_dict()
            state.update({f"{last.names[0]}.{part}": values for part, values in new.items()})
            _save_weights(state, draft)


def _in_order_of(own: Head | None, head: Head) -> Head:
    """A model that names its outputs keeps their order."""
    if not (own and own.classes and head.classes and sorted(own.classes) == sorted(head.classes)):
        return head
    rows = [head.classes.index(name) for name in own.classes]
    return Head(head.weights[rows], head.bias[rows])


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


def _rewrite(checkpoint: Checkpoint, layer: str, old: State, new: State, draft: Path) -> None:
    storages: list[Any] = []  # in the order of the file's records

    def on_cpu(storage: Any, device: str) -> Any:
        storages.append(storage)
        return storage

    saved = checkpoint.contents(on_cpu)
    state = checkpoint.weights_in(saved)[0]
    prefix = _prefix_of(state, layer, old["weight"], checkpoint)
    changed = {prefix + part: values.to(state[prefix + part].dtype) for part, values in new.items()}
    if not all(values.isfinite().all() for values in changed.values()):
        raise InputError(f"The new head is not finite in the number format of {checkpoint}. Fit it with a penalty.")
    same_shapes = all(values.shape == state[key].shape for key, values in changed.items())
    if draft.suffix == ".safetensors":
        _save_weights({**state, **changed}, draft, _metadata(checkpoint.path))
    elif not checkpoint.foreign_classes():
        state.update(changed)
        torch.save(saved, draft)
    elif same_shapes:
        # Objects that were not safe to load cannot be saved again, so every other record is copied as it is.
        addresses = [storage.data_ptr() for storage in storages]
        records = {addresses.index(state[key].copy_(changed[key]).untyped_storage().data_ptr()) for key in changed}
        _copy_archive(checkpoint.path, draft, {f"data/{number}": storages[number] for number in records})
    else:
        feedback.warn(f"Only the weights of {checkpoint} are kept, because its other contents are not safe to load.")
        _save_weights({**state, **changed}, draft)


def _prefix_of(state: Mapping[str, Any], layer: str, weight: Tensor, checkpoint: Checkpoint) -> str:
    """What the file calls the layer. A wrapper may have put its own name first, and a library may have renamed it."""
    equal = [
        key
        for key, values in state.items()
        if key.endswith("weight") and isinstance(values, Tensor) and torch.equal(values.float(), weight)
    ]
    keys = [key for key in equal if f".{key}".endswith(f".{layer}.weight")] or equal
    if len(keys) != 1:
        raise BackboneError(f"Cannot tell which weights of {checkpoint} are the layer {layer!r}. Save the model alone.")
    return keys[0].removesuffix("weight")


def _save_weights(state: Mapping[str, Any], draft: Path, metadata: dict[str, str] | None = None) -> None:
    tensors = {key: values for key, values in state.items() if isinstance(values, Tensor)}
    if draft.suffix == ".safetensors":  # which refuses tensors that share memory
        apart = {key: values.detach().contiguous().clone() for key, values in tensors.items()}
        save_file(apart, draft, metadata or {"format": "pt"})
    else:
        torch.save(tensors, draft)


def _metadata(path: Path) -> dict[str, str] | None:
    if path.suffix != ".safetensors":
        return None
    with safe_open(path, "pt") as file:
        return file.metadata()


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
