"""The preprocessing of a checkpoint for which the user gives none: what the store knows, or a checked assumption."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from PIL.Image import Image

from embedstore import backbones
from embedstore.backbones.protocols import Backbone
from embedstore.backbones.signatures import signature_of
from embedstore.core.classes import output_named
from embedstore.core.preprocessing import Preprocessing, in_words
from embedstore.core.records import Head, Item
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import EmbedstoreError, InputError
from embedstore.feedback import note, progress
from embedstore.media.images import decode_image
from embedstore.resolve.loading import Loader
from embedstore.resolve.origins import FIRST

_CHOOSING, _CONFIRMING = 36, 120  # pictures
_MOST_READ = 2 * (_CHOOSING + _CONFIRMING)  # some items may have no file
_LEAST_ERROR_RATE = 0.06  # below this, no alternative could be shown to be better
_CHANCE = 0.001  # of a false stop, at most
_SIZES = (32, 64, 96, 128, 160, 224, 256, 299, 384, 448)
_SCALINGS = (
    Preprocessing.of(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)),
    Preprocessing.of(mean=0.5, std=0.5),
    Preprocessing.of(mean=0, std=1),
    Preprocessing.of(mean=0, std=1 / 255),
)

Labelled = tuple[Image, int]  # with the output that is right for it


def as_known(loader: Loader, spec: BackboneSpec) -> BackboneSpec:
    """The spec with the settings that were given earlier for a file of the same contents."""
    if not spec.checkpoint:
        return spec
    stamp = backbones.local_stamp(spec)
    earlier = [
        other
        for record in loader.records()
        for other in loader.origins.of(record).loadable(record)
        if other.name == spec.name and record.stamps.get(str(other)) == stamp
    ]
    return _with_settings_of(earlier, spec)


def _with_settings_of(earlier: Iterable[BackboneSpec], spec: BackboneSpec) -> BackboneSpec:
    """The spec with the fullest of these earlier settings that agree with its own."""
    given = frozenset(spec.preprocessing.items())
    agreeing = {settings for other in earlier if (settings := frozenset(other.preprocessing.items())) >= given}
    fullest = [dict(one) for one in agreeing if not any(one < other for other in agreeing)]
    if len(fullest) > 1 and not (given and given in agreeing):
        choices = ", and with ".join(sorted(Preprocessing.of(**one).as_options() for one in fullest))
        raise InputError(f"The store has run {spec.checkpoint} with {choices}. Pass the one that it was trained with.")
    return replace(spec, **fullest[0]) if len(fullest) == 1 else spec


def load_as_known(
    loader: Loader, spec: BackboneSpec, preferred: Collection[str] = (), **options: Any
) -> tuple[Backbone, Collection[str]]:
    """Load a model with the settings of any that differs only in its head, and say which settings nobody stated."""
    backbone = loader.load(spec, preferred, **options)
    relatives = (
        other
        for record in loader.records()
        if signature_of(backbone).same_weights(record.space, loader.origins.head(record, FIRST))
        for other in loader.origins.of(record).loadable(record)
    )
    unstated = unstated_settings(backbone)
    known = inherited(backbone, relatives) if unstated else spec
    return backbone if known == spec else loader.load(known, preferred, **options), unstated


def inherited(backbone: Backbone, relatives: Iterable[BackboneSpec]) -> BackboneSpec:
    """A loaded model's spec with the settings of its relatives, where its own checkpoint leaves those open."""
    spec = backbone.space.spec
    free = {*spec.preprocessing, *unstated_settings(backbone)}
    return _with_settings_of((other for other in relatives if other.preprocessing.keys() <= free), spec)


def unstated_settings(backbone: Backbone) -> Collection[str]:
    return getattr(backbone, "assumed", Preprocessing()).given().keys()


def check_once(
    loader: Loader,
    backbone: Backbone,
    unstated: Collection[str],
    items: Callable[[], Sequence[Item]],
    read: Callable[[Item], bytes],
) -> None:
    """See `check_fit`. A head that the store already keeps for this space has passed."""
    record, head = loader.record_of(backbone), backbone.head
    if head is None or not unstated:
        return
    if record:
        head = loader.origins.with_stored_names(record, head, backbone.space.name) or head
        if head.key in loader.origins.of(record).heads.values():
            return
    check_fit(backbone, head, unstated, items(), read)


def announce(spec: BackboneSpec, space: Space) -> None:
    """Say what a user's own model is run with."""
    if (spec.checkpoint or spec.preprocessing or backbones.local_stamp(spec)) and (
        sentence := in_words(space.preprocessing)
    ):
        note(sentence)


def check_fit(
    backbone: Any, head: Head, open_settings: Collection[str], items: Sequence[Item], read: Callable[[Item], bytes]
) -> None:
    """Stop if other values of `open_settings` clearly suit the model better than those that it runs with.

    A few dozen pictures choose the likeliest alternative. Only if it is clearly better on others too does the work
    stop, so a model that is merely weak passes.
    """
    if len(head.bias) == 1:
        head = Head(np.outer([-0.5, 0.5], head.weights), np.array([-0.5, 0.5]) * head.bias)
    outputs = _outputs(head, {label for item in items for label in item.labels})
    usable = [item for item in items if len(item.labels) == 1 and item.labels[0] in outputs]
    # A model fits its training pictures best as it was shown them. On shifted ones, another size may win by luck.
    trained = [item for item in usable if item.split == "train"]
    known = len(trained) >= _CHOOSING
    usable = trained if known else usable
    order = sorted(np.random.default_rng(0).permutation(len(usable)), key=lambda at: usable[at].split == "test")
    pictures = _decoded((usable[at] for at in order[:_MOST_READ]), outputs, read)
    first = list(islice(pictures, min(_CHOOSING, len(usable) // 3)))
    if len({output for _, output in first}) < 2:
        return

    def logits(some: Sequence[Labelled], settings: Preprocessing) -> np.ndarray:
        """Settings that the model cannot take leave it with no opinion."""
        vectors = backbone.embed_with([image for image, _ in some], settings)
        usable = vectors is not None and np.isfinite(vectors).all()
        return head.logits(vectors) if usable else np.zeros((len(some), len(head.bias)))

    in_use, truth = backbone.stated | backbone.assumed, np.array([output for _, output in first])
    with progress("Checking the preprocessing") as advance:
        tried = {in_use: logits(first, in_use)}
        if np.mean(np.argmax(tried[in_use], axis=1) != truth) < _LEAST_ERROR_RATE:
            return

        def score(settings: Preprocessing) -> float:
            if settings not in tried:
                tried[settings] = logits(first, settings)
                advance(1)
            return _likelihood(tried[settings], truth)

        best = _search(in_use, open_settings, score)
        if np.sum(tried[best].argmax(axis=1) == truth) <= np.sum(tried[in_use].argmax(axis=1) == truth):
            return
        rows = []
        for one in islice(pictures, _CONFIRMING):  # one at a time, since pictures may be large
            rows.append([one[1], *(np.argmax(logits([one], settings)) for settings in (in_use, best))])
            advance(1)
    truth, before, after = np.array(rows, int).reshape(-1, 3).T
    halved = 2 * np.sum(after != truth) <= np.sum(before != truth)
    if (known or halved) and clearly_better(truth, before, after):
        raise _misfit(backbone, in_use, best, np.sum(before == truth), np.sum(after == truth), len(truth))


def clearly_better(truth: np.ndarray, before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the second decisions are right more often, by an exact sign test, and for the average class too."""
    from scipy.optimize import linear_sum_assignment  # slow to import
    from scipy.stats import binom

    won, lost = np.sum((after == truth) & (before != truth)), np.sum((after != truth) & (before == truth))
    if binom.sf(won - 1, won + lost, 0.5) > _CHANCE:
        return False
    # Where the classes are in the wrong order, or one class is most of the data, even noise scores better.
    names, numbers = np.unique([truth, before], return_inverse=True)
    confusion = np.zeros((len(names), len(names)))
    np.add.at(confusion, tuple(numbers.reshape(2, -1)), 1)
    in_any_order = confusion[linear_sum_assignment(confusion, maximize=True)].sum()
    gain = (after == truth).astype(float) - (before == truth)
    return bool(np.sum(after == truth) > in_any_order and _mean_by_class(gain, truth) > 0)


def _search(start: Preprocessing, free: Collection[str], score: Callable[[Preprocessing], float]) -> Preprocessing:
    """Change one setting at a time, for as long as that helps."""
    best, before = start, None
    while best != before:
        before = best
        if "size" in free:
            best = _best_size(best, score)
        if "resize" in free:
            best = max([best, *(best | Preprocessing(resize=how) for how in ("crop", "squash"))], key=score)
        if "mean" in free and "std" in free:
            best = max([best, *(best | scaling for scaling in _SCALINGS)], key=score)
    return best


def _best_size(start: Preprocessing, score: Callable[[Preprocessing], float]) -> Preprocessing:
    best = start
    for side in _SIZES:
        other = start | Preprocessing(size=(side, side))
        if score(other) > score(best):
            best = other
        elif side > max(start.size or ()):  # large sizes are slow, so they are tried only while they gain
            break
    return best


def _likelihood(logits: np.ndarray, truth: np.ndarray) -> float:
    """The probability that the model gives to the right class, as a mean over classes."""
    shares = np.exp(logits - logits.max(axis=1, keepdims=True))
    return _mean_by_class(shares[np.arange(len(truth)), truth] / shares.sum(axis=1), truth)


def _mean_by_class(values: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean([values[truth == output].mean() for output in np.unique(truth)]))


def _outputs(head: Head, labels: set[str]) -> dict[str, int]:
    """The output for each label that has one. Unnamed outputs usually follow the sorted labels."""
    if head.classes is None:
        return {label: at for at, label in enumerate(sorted(labels))} if len(labels) == len(head.bias) else {}
    return {label: at for label in labels if (at := output_named(label, head.classes)) is not None}


def _decoded(items: Iterable[Item], outputs: dict[str, int], read: Callable[[Item], bytes]) -> Iterator[Labelled]:
    for item in items:
        with suppress(EmbedstoreError):  # the ingest reports such files
            yield decode_image(read(item), min_side=max(_SIZES)), outputs[item.labels[0]]


def _misfit(backbone: Any, in_use: Preprocessing, best: Preprocessing, before: int, after: int, of: int) -> InputError:
    spec, old = backbone.space.spec, in_use.given()
    changed = {name: value for name, value in best.given().items() if value != old[name]}
    if changed.keys() & {"mean", "std"}:
        changed |= {"mean": best.mean, "std": best.std}
    assumed = Preprocessing(**{name: old[name] for name in changed})
    better = Preprocessing.of(**spec.preprocessing) | Preprocessing(**changed)
    return InputError(
        f"{spec.checkpoint or spec.name} does not say how its pictures were prepared, and the assumed "
        f"{assumed.as_options()} does not fit. The model is right on {before} of {of} pictures that way, and on "
        f"{after} with {better.as_options()}. Pass that, or the values in your training code if they differ."
    )
