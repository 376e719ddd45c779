"""The model under audit: a backbone's own head, a stored model, or any system through a table of its predictions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from embedstore.core import Classifier, Embeddings, Head, Space
from embedstore.errors import InputError, counted, listing
from embedstore.feedback import progress, warn
from embedstore.spelling import advice, option
from pcbm.core.bottleneck import Linear
from pcbm.core.tasks import Task
from pcbm.model.fitted import FittedModel
from pcbm.subjects.data import batches, concatenate
from pcbm.subjects.predictions import Predictions
from pcbm.subjects.seen import Exposure, how_to_say

if TYPE_CHECKING:
    from embedstore import StoreLike

SubjectKind = Literal["head", "pcbm", "predictions"]
_BYTES_A_CLASS, _BYTES_AN_ITEM = 30, 1500  # that work on the items needs besides their vectors


@dataclass
class Unjudged:
    """A running count of the labelled items that a subject cannot be judged on."""

    unanswered: int = 0
    labels: Counter[str] = field(default_factory=Counter)  # that it has no output for

    def caveats(self, subject: "Subject") -> list[str]:
        found = []
        if self.unanswered:
            found.append(f"{subject.name} has no prediction for {counted(self.unanswered)}, which are left out.")
        if self.labels:
            effect = "add nothing to the score" if subject.task.kind == "multilabel" else "are left out"
            found.append(
                f"{subject.name} does not know the labels {listing(sorted(self.labels))}, so their "
                f"{counted(self.labels.total())} {effect}. Its classes are {listing(subject.task.classes)}."
            )
        return found


@dataclass(frozen=True, eq=False)
class Subject:
    """Something that gives logits for a dataset's items. `space` holds their vectors, whether or not it reads them.

    Its task has every class that it can answer, also those of which the dataset has no item.
    """

    name: str
    task: Task
    dataset: str
    space: Space = field(repr=False)
    source: Linear | FittedModel | Predictions = field(repr=False)
    exposure: Exposure = field(repr=False)
    classifier: Classifier | None = field(default=None, repr=False)  # where `source` is its head on the task's rows
    history: Sequence[Mapping[str, Any]] = ()  # a stored model's repairs and edits, oldest first

    @property
    def kind(self) -> SubjectKind:
        return "predictions" if isinstance(self.source, Predictions) else "head" if self.head else "pcbm"

    @property
    def head(self) -> Head | None:
        return self.classifier.head if self.classifier else None

    @property
    def model(self) -> FittedModel | None:
        """The concept model, if it is one."""
        return self.source if isinstance(self.source, FittedModel) else None

    @property
    def graded(self) -> bool:
        """Whether the logits rank the items, and do not merely stand for decisions."""
        return not isinstance(self.source, Predictions) or self.source.graded

    @property
    def trained_on(self) -> tuple[str, ...] | None:
        """The whole splits that it has seen, besides the items of its own record. None where that is unknown."""
        return self.exposure.splits

    def concepts_only(self) -> "Subject":
        """Without a hybrid's residual."""
        model = self.model
        if model is None:
            raise InputError(f"{self.name} has no concepts. Leave out {option('concepts_only', True)}.")
        return replace(self, source=model.successor(model.bottleneck_.concepts_only())) if model.hybrid else self

    def seen(self, data: Embeddings) -> np.ndarray | None:
        """Marks the items that it was fitted on, and their exact copies. None where that is unknown."""
        return self.exposure.seen(data)

    def require_known(self) -> None:
        """Stop work whose verdict depends on what the model was trained on, where nothing says so."""
        if self.trained_on is None:
            raise InputError(
                f"The result depends on whether {self.name} was trained on the items of {self.dataset!r}, and they "
                f"came with no splits that would tell. {how_to_say()}"
            )

    def logits(self, data: Embeddings) -> np.ndarray:
        if isinstance(self.source, Predictions):
            return self.source.logits[[self.source.rows[id] for id in data.ids.tolist()]]
        return self.source.logits(data.vectors)

    def answers(self, store: "StoreLike", split: str) -> bool:
        """Whether it has an answer for any item of a split."""
        if not isinstance(self.source, Predictions):
            return True
        return any(item.id in self.source.rows for item in store.items(self.dataset, split=split))

    def items(self, store: "StoreLike", splits: Sequence[str]) -> Embeddings:
        """All the items of these splits that it can be judged on. For a test score, use `scored_items`.

        Raises:
            InputError: there are none, or more than this machine can hold.
        """
        most = self.require_room(store, splits)
        # Each batch is moved into place at once, so that there is never a second copy of the vectors.
        unjudged, parts, vectors, filled = Unjudged(), [], np.empty((most, self.space.dim), np.float32), 0
        with progress("Reading", most) as advance:
            for batch in batches(store, self.dataset, self.space, splits):
                part = self.judged(batch, unjudged)
                if filled + len(part) > len(vectors):  # another process has added items since they were counted
                    vectors = np.concatenate([vectors, np.empty_like(part.vectors)])
                vectors[filled : filled + len(part)] = part.vectors
                parts.append(replace(part, vectors=np.zeros((len(part), 0), np.float32)))
                filled += len(part)
                advance(len(batch))
        self.require_items(parts, splits, unjudged)
        for caveat in unjudged.caveats(self):
            warn(caveat)
        return replace(concatenate(parts), vectors=vectors[:filled])

    def require_room(self, store: "StoreLike", splits: Sequence[str]) -> int:
        """How many items these splits have, if the machine's memory can hold the work on them."""
        import psutil

        items, classes = sum(store.count(self.dataset, split=split) for split in splits), len(self.task.classes)
        needed = items * (4 * self.space.dim + _BYTES_A_CLASS * classes + _BYTES_AN_ITEM) / 2**30
        if needed > (total := psutil.virtual_memory().total / 2**30):
            raise InputError(
                f"{counted(items)} of {classes:,} classes need about {needed:,.1f} GB of memory, and this machine has "
                f"{total:,.1f}. Audit one split with {option('split', 'val')}, or use a larger machine."
            )
        return items

    def judged(self, data: Embeddings, unjudged: Unjudged) -> Embeddings:
        """Those of the items that it answers for and knows the label of. The others are counted."""
        known, single = set(self.task.classes), self.task.kind != "multilabel"
        if single and data.multilabel:
            raise InputError(f"Some items have several labels, but {self.name} gives one. Use items with one label.")
        unjudged.labels.update(label for labels in data.labels for label in labels if label not in known)
        keep = np.array([not single or not known.isdisjoint(labels) for labels in data.labels], bool)
        if isinstance(self.source, Predictions):
            answered = np.array([id in self.source.rows for id in data.ids.tolist()], bool)
            unjudged.unanswered += int((keep & ~answered).sum())
            keep &= answered
        return data if keep.all() else data.take(keep)

    def require_items(self, parts: Sequence[Embeddings], splits: Sequence[str], unjudged: Unjudged) -> None:
        if any(not set(self.task.classes).isdisjoint(part.classes) for part in parts):
            return
        where = f"The split {' or '.join(map(repr, splits))} of {self.dataset!r}"
        if unjudged.unanswered:
            raise InputError(
                f"{where} has no labelled items that {self.name} answers for. Choose another {option('split')}."
            )
        if not self.exposure.store.count(self.dataset, split=None if len(splits) > 1 or "all" in splits else splits[0]):
            raise InputError(f"{where} has no items. Choose another split, or {option('split', 'all')}.")
        predict = advice(cli="To label items, use `pcbm predict`.", python="To label items, use `pcbm.predict`.")
        raise InputError(f"{where} has none of the model's labels ({listing(self.task.classes, 4)}). {predict}".strip())
