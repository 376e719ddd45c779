"""The preprocessing of a checkpoint for which the user gives none: what the store knows, or a checked assumption."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from embedstore import backbones
from embedstore.backbones.protocols import Backbone
from embedstore.backbones.signatures import signature_of
from embedstore.core.preprocessing import Preprocessing, in_words
from embedstore.core.records import Item
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import InputError
from embedstore.feedback import note
from embedstore.resolve.fit import check_fit
from embedstore.resolve.loading import Loader
from embedstore.resolve.origins import FIRST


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
