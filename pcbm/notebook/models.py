"""The kinds of model that a call may be given. Each makes its own `Subject` once the data has been read."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from embedstore import Store, backbones
from embedstore.core import BackboneSpec, Classifier, Head, Space
from embedstore.errors import InputError, NotFoundError, quoted
from embedstore.readers import Objects, read_table
from pcbm.core.options import part
from pcbm.notebook.answers import answers_of, is_answers
from pcbm.notebook.held import Held
from pcbm.notebook.inputs import is_ready
from pcbm.subjects.heads import of_saved_head
from pcbm.subjects.opening import TABLE_SUFFIXES, ingest_for, of_classifier, of_predictions, open_subject
from pcbm.subjects.options import Preprocessing, SubjectOptions
from pcbm.subjects.predictions import Predictions
from pcbm.subjects.subject import Subject

TAKEN = (
    "a torch module, a function from a batch to scores, an array or DataFrame of predictions or a dict of those by "
    "split, the path of an .onnx file or of a table, or a backbone or its spec"
)
_ROUNDING = 0.03  # of the largest score; half precision rounds differently in batches of another size
_SAME_LAYER = 4e-3  # of the largest weight: what half precision keeps


class Model:
    """`options` are those of the call."""

    name = "the model"
    classes: Sequence[str] | None = None  # as the model itself names its outputs
    takes_inputs = False  # it is run here, on what the data yields
    takes_files = False  # the store runs it, so pictures must be kept without loss

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options

    def meet(self, objects: Objects) -> "Model":
        """The model that is to run on this data."""
        return self

    def feed(self, store: Store, inputs: Sequence[Any], keys: Sequence[str]) -> None:
        """Take the next inputs, with a key for each."""

    def settle(self, held: Held) -> Held:
        """Once all has been fed, and before anything is stored."""
        return held

    def subject(self, held: Held) -> Subject:
        raise NotImplementedError


def model_of(model: Any, options: Mapping[str, Any]) -> Model:
    if backbones.is_module(model):
        return Module(backbones.live_module(model, device=options["device"]), options)
    if isinstance(model, backbones.Backbone):
        return Stored(model, options)
    if isinstance(model, str | os.PathLike):
        name = os.fspath(model)
        if Path(name).suffix.lower() in TABLE_SUFFIXES:
            return Answered(read_table(Path(name)), options, Path(name).name)
        if name.lower().endswith(".onnx"):
            return Onnx(name if name.startswith("onnx:") else f"onnx:{name}", options)
        if ":" in name and not Path(name).exists():
            return Stored(name, options)
        raise InputError(
            f"{quoted(name)} is no model. Give {TAKEN}. A checkpoint goes beside its spec, as `checkpoint`."
        )
    if is_answers(model):
        return Answered(model, options, "the table")
    if callable(model) and not isinstance(model, type):
        return Function(model, options)
    raise InputError(f"Cannot use {quoted(type(model).__name__)} as a model. Give {TAKEN}.")


class Answered(Model):
    """Only its answers are known, so another backbone's vectors stand for the items."""

    _table: Predictions

    def __init__(self, answers: Any, options: Mapping[str, Any], name: str) -> None:
        super().__init__(options)
        self.name, self._answers = name, answers

    def settle(self, held: Held) -> Held:
        self._table = answers_of(self.name, self._answers, held, self.options)
        return held.without_columns(self._table.columns)

    def subject(self, held: Held) -> Subject:
        space = held.with_stand_in()
        return of_predictions(held.store, self.name, held.dataset, space, self._table, held.trained_on)


class Function(Answered):
    """Nothing can tell whether a function has changed, so it is run every time."""

    takes_inputs = True

    def __init__(self, function: Callable[[Any], Any], options: Mapping[str, Any]) -> None:
        name = getattr(function, "__name__", type(function).__name__)
        super().__init__(None, options, name if name.isidentifier() else "the function")
        self._function, self._said = function, list[np.ndarray]()

    def feed(self, store: Store, inputs: Sequence[Any], keys: Sequence[str]) -> None:
        if not self._said:
            self._require_steady(inputs)
        self._said.append(self._call(inputs))

    def _call(self, inputs: Sequence[Any]) -> np.ndarray:
        return backbones.call_function(self._function, inputs, self.options["batch_size"])

    def _require_steady(self, inputs: Sequence[Any]) -> None:
        """A model in training mode would give other scores than in use, and a whole pass would move its statistics."""
        alone, among = self._call(inputs[:2]), self._call(inputs[:4])[:2]
        if alone.dtype.kind == "f" and np.abs(alone - among).max() > _ROUNDING * np.abs(among).max():
            raise InputError(
                f"{self.name} scores the same input differently in another batch. Call eval() on its model, and "
                "switch off whatever else is random."
            )

    def settle(self, held: Held) -> Held:
        self._table = answers_of(self.name, np.concatenate(self._said), held, self.options, fed=True)
        return held


class Module(Answered):
    """A module without a last linear layer is judged by its outputs, as a function is."""

    takes_inputs = True

    def __init__(self, live: Any, options: Mapping[str, Any], file: BackboneSpec | None = None) -> None:
        super().__init__(None, options, live.spec.name.partition(":")[2])
        self.live, self.classes, self._rows = live, live.naming.classes, list[np.ndarray]()
        self.file = file  # of an ONNX graph

    def feed(self, store: Store, inputs: Sequence[Any], keys: Sequence[str]) -> None:
        if not is_ready(inputs[0]):
            raise InputError(
                f"The data gives a {type(inputs[0]).__name__}, and {self.name} needs a tensor. Pass the `transform` "
                "that you evaluate it with, such as a torchvision Compose or a transformers processor."
            )
        if not self._rows:
            self.live.start(inputs)
        by_key = dict(zip(keys, inputs, strict=True))

        def run(missing: list[str]) -> np.ndarray:
            return self.live([by_key[key] for key in missing], self.options["batch_size"])

        self._rows.append(store.cached_texts(f"inputs of {self.live.identity}", keys, run))

    def settle(self, held: Held) -> Held:
        self.live.rest()
        if self.live.head is None:
            self._table = answers_of(self.name, np.concatenate(self._rows), held, self.options, fed=True)
        return held

    def subject(self, held: Held) -> Subject:
        rows, self._rows = self._rows, []
        if self.live.head is None:
            return super().subject(held)
        head = self.live.named_head(held.outputs(len(self.live.head.bias)))
        space = Space(self.live.spec, head.weights.shape[1], held.modality, self.live.identity, '{"kind": "as given"}')
        space = held.with_vectors(np.concatenate(rows), space, head)
        subject = of_classifier(held.store, Classifier(held.dataset, space, head, self.live.spec), held.trained_on)
        return _knowing_its_repair(held, subject)


def _knowing_its_repair(held: Held, subject: Subject) -> Subject:
    """A module that was repaired here has been fitted on those items, which then say nothing of it."""
    store, own = held.store, cast(Head, subject.head)
    for name in store.artifacts.names("model", subject.space):
        with suppress(NotFoundError):
            saved = store.artifacts.load("model", name)
            repaired = saved.meta.get("kind") == "head" and saved.meta["history"][-1].get("head") != own.key
            if repaired and _same_layer(Classifier.from_saved(saved).head, own):
                known = of_saved_head(store, saved, name, held.dataset, held.trained_on)
                return replace(
                    subject, name=f"{subject.name} (repaired)", exposure=known.exposure, history=known.history
                )
    return subject


def _same_layer(saved: Head, own: Head) -> bool:
    if saved.weights.shape != own.weights.shape:
        return False
    first, second = (one.weights - (one.weights.mean(axis=0) if len(one.bias) > 1 else 0) for one in (saved, own))
    return bool(np.abs(first - second).max() <= _SAME_LAYER * np.abs(first).max())


class Stored(Model):
    """A backbone, which prepares the pictures in its own way."""

    takes_files = True

    def __init__(self, backbone: str | backbones.Backbone, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._backbone = backbone
        head = None if isinstance(backbone, str) else backbone.head
        self.classes = head.classes if head and not head.imagenet else None

    def meet(self, objects: Objects) -> Model:
        if self.options["transform"] is not None:
            raise InputError("A backbone prepares the pictures itself. Leave `transform` out, or give a torch module.")
        return self

    def subject(self, held: Held) -> Subject:
        options = part(SubjectOptions, {**self.options, "backbone": self._backbone, "trained_on": held.trained_on})
        options["classes"] = held.classes if isinstance(self._backbone, str) else None
        ingest_for(held.store, held.source(), held.dataset, options, test_size=held.test_size)
        return open_subject(held.store, held.dataset, options)


class Onnx(Stored):
    """Where the data yields arrays, those go into the graph as they are."""

    def __init__(self, spec: str, options: Mapping[str, Any]) -> None:
        super().__init__(spec, options)
        self._file = backbones.parse_spec(spec)
        self._live = backbones.live_module(self._file)
        self.classes = self._live.naming.classes

    def meet(self, objects: Objects) -> Model:
        has_inputs = self.options["transform"] is not None or is_ready(next(objects.examples()).given)
        stated = any(self.options.get(name) is not None for name in Preprocessing.__annotations__)
        return Module(self._live, self.options, self._file) if has_inputs and not stated else super().meet(objects)
