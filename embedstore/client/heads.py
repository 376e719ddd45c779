"""A served store's classifier heads, and those of checkpoints that only this machine has."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from embedstore import backbones
from embedstore.backbones.signatures import signature_of
from embedstore.client.connection import Connection
from embedstore.core.preprocessing import Preprocessing
from embedstore.core.records import Classifier, Head
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import note
from embedstore.io import wire
from embedstore.protocol.contents import Contents
from embedstore.resolve.classifiers import require_head
from embedstore.resolve.fit import check_fit
from embedstore.resolve.origins import same_layer
from embedstore.resolve.preprocessing import announce, inherited, unstated_settings
from embedstore.spelling import option


def head(connection: Connection, backbone: str | Space | None, key: str | None, model: str | None) -> Head | None:
    model = model or (backbone if isinstance(backbone, str) else None)
    data = connection.send("GET", "/head", {"backbone": backbone, "key": key, "model": model}).content
    if not data:
        return None
    arrays, about = wire.unpack(data)
    classes = about.pop("classes")
    return Head(arrays["weights"], arrays["bias"], classes and tuple(classes), **about)


def find_classifier(
    store: Contents,
    connection: Connection,
    backbone: str | None,
    checkpoint: str | Path | None,
    classes: Sequence[str] | None,
    wanted: Preprocessing,
    dataset: str | None,
    device: str | None,
) -> Classifier:
    """Loads only what the user names, never a file or code that the server does."""
    stored = None if checkpoint or classes is not None or wanted.given() else _stored(connection, backbone, dataset)
    if stored:
        announce(stored.spec, stored.space)
        return stored
    if backbone is None:
        raise InputError(f"The model must load on this machine for its head. Name it with {option('backbone')}.")
    spec = backbones.parse_spec(backbone, checkpoint=checkpoint, **wanted.given())
    note(f"Loading {spec}")
    loaded = backbones.load_backbone(spec, device=device, classes=classes)
    unstated = unstated_settings(loaded)
    relatives = (
        space.spec
        for space in map(Space.from_dict, connection.get("/spaces")["spaces"])
        if space.spec.preprocessing and signature_of(loaded).same_weights(space, head(connection, space, "", None))
    )
    if (known := inherited(loaded, relatives)) != spec:
        spec, loaded = known, backbones.load_backbone(known, device=device, classes=classes)
    announce(spec, loaded.space)
    own = require_head(loaded.head, spec)
    found = connection.post("/classifier", signature=asdict(signature_of(loaded)), dataset=dataset)
    space = Space.from_dict(found["space"])
    named = head(connection, space, None, None) if own.classes is None else None
    classifier = Classifier(found["dataset"], space, named if named and same_layer(named, own) else own, spec)
    if unstated and not _is_stored(connection, classifier):
        items = store.items(classifier.dataset)
        check_fit(loaded, classifier.head, unstated, items, lambda item: store.media(item.id, classifier.dataset))
    return classifier


def _is_stored(connection: Connection, classifier: Classifier) -> bool:
    try:
        return head(connection, classifier.space, classifier.head.key, None) is not None
    except NotFoundError:
        return False


def _stored(connection: Connection, backbone: str | None, dataset: str | None) -> Classifier | None:
    try:
        found = connection.get("/classifier", dataset=dataset, backbone=backbone)
    except NotFoundError:
        if backbone is None:
            raise
        return None
    if found is None:
        return None
    space, spec = Space.from_dict(found["space"]), BackboneSpec(**found["spec"])
    if backbone == space.spec.name != space.name:  # a bare spec means its published weights, not this checkpoint
        return None
    stored = head(connection, space, found["key"], None)
    return Classifier(found["dataset"], space, stored, spec) if stored else None
