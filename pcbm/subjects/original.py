"""The backbone's own classifier head, matched to a task's classes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from embedstore.core import Embeddings, Head, output_named
from embedstore.errors import InputError, listing
from embedstore.feedback import note
from embedstore.spelling import option
from pcbm.core.bottleneck import Linear
from pcbm.core.tasks import Task

_PLACEHOLDER = re.compile(r"LABEL_\d+")  # what transformers calls outputs that nobody named


class NoOriginalError(InputError):
    """The backbone has no head that speaks of the task's classes."""


def require_head(head: Head | None) -> Head:
    if head is None:
        raise NoOriginalError("The store has no classifier head for this backbone. Ingest with a model that has one.")
    return head


def head_task(head: Head, labels: Sequence[str], *, multilabel: bool = False) -> Task:
    """A class for every output. One that a label names takes the label's spelling."""
    multilabel = multilabel or head.multilabel
    if not is_named(head) or not labels:
        return Task.of(labels, multilabel)
    names = _distinct_names(head)
    outputs = {label: output_named(label, names) for label in labels}
    matched = {output: label for label, output in outputs.items() if output is not None}
    if len(names) == 1 and not multilabel:
        if len(set(labels) - set(matched.values())) > 1:
            raise NoOriginalError(f"The head's one output, {names[0]!r}, cannot choose among {listing(labels)}.")
        positive = matched.get(0, names[0])
        return Task.of(sorted([positive, next((label for label in labels if label != positive), f"not {positive}")]))
    if not matched or head.imagenet or len(matched) < sum(output is not None for output in outputs.values()):
        _by_name(head, labels)  # which says what is wrong
    return Task.of(sorted(matched.get(output, name) for output, name in enumerate(names)), multilabel)


def original_model(head: Head | None, task: Task, data: Embeddings) -> Linear:
    """The head as a layer with the task's rows. `data` is only used to check the order of unnamed outputs."""
    head = require_head(head)
    if len(head.bias) == 1 and task.kind == "binary":
        return _single_output(head, task, data)
    outputs = _by_name(head, task.classes) if is_named(head) else _in_sorted_order(head, task, data)
    if len(outputs) < len(head.bias):
        note(f"The original model chooses among these {len(outputs)} labels here, not all its {len(head.bias):,}.")
    weights, bias = head.weights[outputs], head.bias[outputs]
    return Linear(np.diff(weights, axis=0), np.diff(bias)) if task.kind == "binary" else Linear(weights, bias)


def with_layer(head: Head, task: Task, data: Embeddings, layer: Linear) -> Head:
    """The head whose `original_model` is `layer`, with its outputs named. Those of other classes stay as they are."""
    if len(head.bias) == 1:
        sign = 1 if np.array_equal(_single_output(head, task, data).weights, head.weights) else -1
        return Head(sign * layer.weights, sign * layer.bias, (task.classes[sign > 0],), head.multilabel)
    outputs = _by_name(head, task.classes) if is_named(head) else _in_sorted_order(head, task, data)
    rows, table = np.column_stack([layer.weights, layer.bias]), np.column_stack([head.weights, head.bias])
    if task.kind == "binary":
        rows = np.vstack([-rows, rows]) / 2
    if task.kind != "multilabel":  # softmax ignores what the rows share, but the other outputs compete with that
        rows += table[outputs].mean(axis=0) - rows.mean(axis=0)
    table[outputs] = rows
    return Head(table[:, :-1], table[:, -1], head.classes if is_named(head) else task.classes, head.multilabel)


def labelled_by_head(data: Embeddings, head: Head | None) -> Embeddings:
    """Unlabelled items with the head's decisions as their labels."""
    head = require_head(head)
    if not is_named(head) or len(head.bias) < 2:
        raise NoOriginalError(f"Neither the items nor the backbone's head name the classes. {_name_them()}")
    task = Task("multilabel" if head.multilabel else "multiclass", head.classes or ())
    return replace(data, labels=task.decode(task.decide(head.logits(data.vectors))))


def _name_them() -> str:
    return f"Ingest again with {option('classes')} to name its outputs."


def is_named(head: Head) -> bool:
    return bool(head.classes) and not all(_PLACEHOLDER.fullmatch(name) for name in head.classes or ())


def _distinct_names(head: Head) -> list[str]:
    """Outputs that share a name, as ImageNet's two cranes do, are told apart by their numbers."""
    counts = Counter(head.classes or ())
    return [name if counts[name] == 1 else f"{name} ({at})" for at, name in enumerate(head.classes or ())]


def _by_name(head: Head, labels: Sequence[str]) -> list[int]:
    names = _distinct_names(head)
    outputs = [output_named(label, names) for label in labels]
    matched = [output for output in outputs if output is not None]
    missing = [label for label, output in zip(labels, outputs, strict=True) if output is None]
    if missing and head.imagenet:
        raise NoOriginalError(f"The backbone's head is ImageNet's, which has no class {listing(missing, 3)}.")
    if missing:
        raise NoOriginalError(
            f"The head has no output for {listing(missing, 3)}, only {listing(names)}. {_name_them()}"
        )
    if len(set(matched)) < len(matched):
        raise NoOriginalError(f"Several labels match the same output of the head. {_name_them()}")
    return matched


def _in_sorted_order(head: Head, task: Task, data: Embeddings) -> list[int]:
    """Unnamed outputs usually follow the sorted labels. Accept that only if no other order fits the items better."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    count = len(task.classes)
    if head.imagenet:
        raise NoOriginalError("The backbone's head is ImageNet's, and the labels are not known to be its classes.")
    if len(head.bias) != count:
        raise NoOriginalError(f"The head has {len(head.bias):,} unnamed outputs for {count} labels. {_name_them()}")
    logits, truth = head.logits(data.vectors), task.encode(data.labels).astype(np.float32)
    outputs = Task("multilabel" if task.kind == "multilabel" else "multiclass", task.classes)
    together = (truth - truth.mean(axis=0)).T @ outputs.probabilities(logits)
    if (linear_sum_assignment(together, maximize=True)[1] != np.arange(count)).any():
        raise NoOriginalError(f"The head's outputs are unnamed, and not in the labels' sorted order. {_name_them()}")
    note("The head's outputs are unnamed. Reading them in the labels' sorted order, which fits the training items.")
    return list(range(count))


def _single_output(head: Head, task: Task, data: Embeddings) -> Linear:
    """One logit speaks for the class that it is named after, or else for the class on which it runs higher."""
    if is_named(head):
        positive = output_named((head.classes or ())[0], task.classes)
        if positive is None:
            raise NoOriginalError(f"The head's output is neither of {listing(task.classes)}. {_name_them()}")
    else:
        logits = head.logits(data.vectors)[:, 0]
        positive = int(np.argmax([logits[data.has_label(label)].mean() for label in task.classes]))
        note(f"The head's one output is unnamed. Reading it as {task.classes[positive]!r}, where it runs higher.")
    sign = 1 if positive else -1
    return Linear(sign * head.weights, sign * head.bias)
