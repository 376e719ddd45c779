"""The remedy that also trains the layers below the last, from the items' files."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from embedstore import backbones
from embedstore.core import Embeddings, Head
from embedstore.errors import InputError
from embedstore.spelling import option
from pcbm.audit.cases import ENOUGH_UNSEEN
from pcbm.core.bottleneck import Linear
from pcbm.repairing.checkpoint import write_classifier
from pcbm.repairing.fitting import Features
from pcbm.repairing.layers import OFFSET, cautious_layer
from pcbm.repairing.trials import Bench, Trial
from pcbm.repairing.weights import guidance
from pcbm.subjects.heads import order_sample
from pcbm.subjects.original import with_layer
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike

DEEP = "deep"
_STRENGTH = 2  # of the offsets: a network can learn the few counterexamples by heart, and must be pushed further


@dataclass(frozen=True, eq=False)
class Deepened:
    """New layers. The store's vectors no longer fit them, so they are scored by their rows in the tuner."""

    tuner: "backbones.Tuner"
    tuned: "backbones.Tuned"

    def between(self, other: Self) -> Self:
        """Two short fits from one start lie so close that their mean works, and it is steadier than either."""
        ours, theirs = self.tuned, other.tuned
        weights, bias = (ours.head.weights + theirs.head.weights) / 2, (ours.head.bias + theirs.head.bias) / 2
        layers = {name: (values + theirs.layers[name]) / 2 for name, values in ours.layers.items()}
        return replace(self, tuned=replace(ours, head=replace(ours.head, weights=weights, bias=bias), layers=layers))

    def logits(self, rows: np.ndarray, /) -> np.ndarray:
        return self.tuned.head.logits(self.tuner.vectors(rows, self.tuned))


class DeepRepair:
    """Keeps what the upper layers read of the bench's items, and then of the test items."""

    def __init__(
        self,
        store: "StoreLike",
        subject: Subject,
        bench: Bench,
        features: Features,
        data: Embeddings,
        test: Embeddings | None,
    ) -> None:
        if not bench.has_unseen:
            raise InputError(
                f"{option('deep', True)} is judged on at least {ENOUGH_UNSEEN} items that {subject.name} has never "
                f"seen. Ingest some with {option('split', 'val')}, and audit again."
            )
        if not hasattr(store, "load_backbone"):
            raise InputError(f"{option('deep', True)} trains on this machine. Run it where the store's folder is.")
        self._store, self._subject, self.bench = store, subject, replace(bench, judging=~bench.seen)
        self._apart, self._features = ~bench.judging, features
        ids = [*data.ids.tolist(), *(test.ids.tolist() if test else ())]
        files = (store.media(id, subject.dataset) for id in ids)
        self._tuner = backbones.Tuner(store.load_backbone(subject.space), files, total=len(ids))
        self.test_rows = np.arange(len(data), len(ids))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._tuner.__exit__()

    def trial(self, seed: int) -> Trial:
        """Training is slow, so there are only two folds, and the result is the mean of their weights."""
        bench, fits = self.bench, []
        logits = np.zeros((len(bench.truth), bench.task.rows), np.float32)
        for number in (0, 1):
            held = bench.judging & (bench.fold % 2 == number)
            fits.append(self._fit(~held, seed + number))
            logits[held] = fits[-1].logits(np.flatnonzero(held))
        return Trial(DEEP, logits, partial(Deepened.between, *fits), favoured=True)

    def _fit(self, rows: np.ndarray, seed: int) -> Deepened:
        task, truth = self.bench.task, self.bench.truth[rows]
        targets = [replace(one, shares=one.shares[rows]) for one in self.bench.targets]
        weights, offsets = guidance(task, truth, targets, OFFSET, self._apart[rows])
        layer = cautious_layer(self.bench, self._features, rows)  # the subject's is so sure that no gradient is left
        head = Head(layer.weights, layer.bias, None, task.kind == "multilabel")
        answers = truth if task.kind == "multilabel" else truth.argmax(axis=1)
        offsets = _STRENGTH * (np.diff(offsets) if task.kind == "binary" else offsets)
        tuned = self._tuner.fit(np.flatnonzero(rows), answers, head, weights=weights, offsets=offsets, seed=seed)
        return Deepened(self._tuner, tuned)

    def write(self, fitted: Deepened, folder: Path, *, overwrite: bool, allow_code: bool) -> Path:
        subject, new = self._subject, fitted.tuned.head
        assert subject.classifier is not None
        sample = order_sample(self._store, subject.dataset, subject.space)
        head = with_layer(subject.classifier.head, subject.task, sample, Linear(new.weights, new.bias))
        classifier, layers = replace(subject.classifier, head=head), fitted.tuned.layers
        return write_classifier(
            self._store, classifier, folder, layers=layers, replace=overwrite, allow_code=allow_code
        )
