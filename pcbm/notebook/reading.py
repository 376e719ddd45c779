"""One pass over the data, in which every model is fed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from embedstore import Store, backbones
from embedstore.core import Failure, Modality, names_in_order
from embedstore.errors import InputError, LimitError, MediaError, listing
from embedstore.feedback import note, track
from embedstore.readers import Example, Objects, ReadOptions, as_numpy, read_classes, read_objects
from pcbm.notebook.cache import store_for_new_work
from pcbm.notebook.held import Held, warn_of
from pcbm.notebook.inputs import Feeder, digest, require_repeatable, size_of
from pcbm.notebook.models import Model, Module, Stored, model_of
from pcbm.notebook.options import Classes
from pcbm.subjects.options import Preprocessing
from pcbm.subjects.subject import Subject

# What data without splits is: the val or the test split of a model that never saw it, or items to train on.
Purpose = Literal["val", "test", "train"]
_CHUNK_ITEMS, _CHUNK_BYTES = 1024, 2**27
_QUICK = "timm:mobilenetv3_small_100.lamb_in1k"
_ROOT = "If a table's paths start elsewhere, give that folder as read_options={'root': ...}."


@dataclass(frozen=True, eq=False)
class Opened:
    held: Held
    models: list[Model]
    subjects: list[Subject]


def open_objects(given: Sequence[Any], data: Any, options: Mapping[str, Any], purpose: Purpose) -> Opened:
    """Read the data, run the models on it, and store what the jobs need."""
    if options["batch_size"] < 1:
        raise InputError(f"`batch_size` is at least 1, not {options['batch_size']}.")
    models = [model_of(one, options) for one in given]
    classes = _names(options.get("classes")) or next((model.classes for model in models if model.classes), None)
    reading = ReadOptions(**options["read_options"] or {})
    objects = read_objects(data, reading, classes=classes, sample_rate=options["sample_rate"])
    models = [model.meet(objects) for model in models]
    idle = [name for name in ("checkpoint", *Preprocessing.__annotations__) if options.get(name) is not None]
    if idle and not any(isinstance(model, Stored) for model in models):
        raise InputError(
            f"{listing(idle)} can only describe a spec. To prepare pictures for this model, give `transform`."
        )
    store = options["store"] or store_for_new_work(options["device"])
    store = Store(store, device=options["device"]) if isinstance(store, str | Path) else store

    examples, keys, places = _read(store, objects, models, options)
    if not any(example.item.labels for example in examples):
        raise InputError(
            "The data has no labels. A Dataset yields (input, label), arrays come as (inputs, labels), and a table "
            "names its column with read_options={'label_column': ...}."
        )
    examples, trained_on = _with_splits(examples, options.get("trained_on"), purpose)
    as_usual = purpose == "train" or any(example.item.split == "test" for example in examples)
    exact, test_size = any(model.takes_files for model in models), None if as_usual else 0
    stand_in = options.get("describer") or _stand_in(objects.modality, purpose)
    held = Held(store, objects, examples, keys, places, classes, trained_on, test_size, exact, stand_in)
    for model in models:
        held = model.settle(held)
    return Opened(held, models, [model.subject(held) for model in models])


def _stand_in(modality: Modality, purpose: Purpose) -> str:
    """Concepts need words for every item. The other jobs describe a sample at most, so quick vectors serve them."""
    return _QUICK if modality == "image" and purpose != "train" else backbones.default_describer(modality)


def _names(classes: Classes) -> list[str] | None:
    if classes is None:
        return None
    if isinstance(classes, str | Path):
        return read_classes(classes)
    listed: Any = as_numpy(classes).tolist() if hasattr(classes, "shape") else classes
    names = names_in_order(listed if isinstance(listed, Mapping) else list(listed))
    if names is None or len(set(names)) < len(names):
        raise InputError(
            "`classes` names each of the model's outputs once: in a list, or in a dict with their numbers."
        )
    return names


def _read(
    store: Store, objects: Objects, models: Sequence[Model], options: Mapping[str, Any]
) -> tuple[list[Example], list[str], dict[str, tuple[str, int]]]:
    running = [model for model in models if model.takes_inputs]
    for_torch = any(isinstance(model, Module) for model in models)
    feeder = Feeder(objects.modality, options["transform"], options["sample_rate"], for_torch)
    require_repeatable(objects, feeder if running else lambda example: example.content())
    kept, keys, places, failed = list[Example](), list[str](), dict[str, tuple[str, int]](), list[Failure]()
    inputs, input_keys, waiting_bytes = list[Any](), list[str](), 0

    def feed() -> None:
        for model in running if inputs else ():
            model.feed(store, inputs, input_keys)
        del inputs[:], input_keys[:]

    for split, example in track(objects.by_part(), "Running the model" if running else "Reading", objects.size):
        try:
            given = feeder(example) if running else None
            # An input stands for its picture, which would take a second reading. A file may also have moved.
            content = example.content() if objects.parts[split].in_files or not running else None
        except (MediaError, LimitError) as error:
            failed.append(Failure(example.item.id, str(error)))
            continue
        item = replace(example.item, source=str(content)) if isinstance(content, Path) else example.item
        kept.append(replace(example, item=item, given=None))
        keys.append((key := digest(given)) + digest(content))
        places[item.id] = split, example.row
        if running:
            waiting_bytes = size_of(given) + (waiting_bytes if inputs else 0)
            inputs.append(given)
            input_keys.append(key)
        if len(inputs) >= _CHUNK_ITEMS or waiting_bytes >= _CHUNK_BYTES:
            feed()
    feed()
    if not kept:
        raise InputError(f"None of the {len(failed):,} items can be read. {failed[0].reason} {_ROOT}")
    warn_of(failed)
    return kept, keys, places


def _with_splits(examples: list[Example], trained_on: Any, purpose: Purpose) -> tuple[list[Example], Any]:
    """And what the model was trained on."""
    splits = {example.item.split for example in examples}
    changes: dict[str | None, str] = {}
    if splits == {None}:
        changes, trained_on = {} if purpose == "train" else {None: purpose}, trained_on or "none"
    elif purpose != "val" and "test" not in splits and "val" in splits and len(splits) > (purpose == "train"):
        note("There is no test split, so the val split stands for it.")
        changes = {"val": "test"}
        said = [trained_on] if isinstance(trained_on, str) else trained_on or ()
        trained_on = [one.replace("val", "test") for one in said] or None

    def renamed(one: Example) -> Example:
        return replace(one, item=replace(one.item, split=changes[one.item.split]))

    return [renamed(one) if one.item.split in changes else one for one in examples], trained_on
