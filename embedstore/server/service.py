"""What every route works with: the store, its jobs and limits, and the safe reading of a request's names."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Annotated

from fastapi import Depends, Request

from embedstore import backbones
from embedstore.core.records import Artifact
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import InputError, NotAllowedError, NotFoundError, listing, not_found
from embedstore.io.privacy import portable_space
from embedstore.server.access import Access
from embedstore.server.jobs import Jobs
from embedstore.server.limits import Limits
from embedstore.spelling import option
from embedstore.storage.artifacts import INTERNAL_KINDS
from embedstore.store.local import Store

API = "/v1"
_CLIP = ("open_clip:ViT-B-32-quickgelu/openai", "open_clip:RN50-quickgelu/openai")


class Service:
    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self.store, self.access, self.limits = store, access, limits
        self.jobs = Jobs(limits, store.path)
        self.public_paths = {"/healthz", "/login", "/login.css"}  # need no token, so show nothing of the store
        self.public_folders: tuple[str, ...] = ()
        self.artifact_checks: dict[str, Callable[[Artifact], object]] = {}  # by kind; each raises on a bad upload
        self.private_kinds = set(INTERNAL_KINDS)  # of artifacts; a text map, for one, names a model to load
        self.loadable_backbones = {backbones.default_backbone("image"), backbones.default_backbone("audio"), *_CLIP}

    def is_public(self, path: str) -> bool:
        return path in self.public_paths or path.startswith(self.public_folders)

    def require_writable(self) -> None:
        if not self.store.writable:
            raise NotAllowedError("The server is read-only. Ask its operator, or work on a copy of the store.")

    def space(self, backbone: str | None) -> Space | None:
        """The stored space with this name or fingerprint.

        A request's `backbone` reaches the Store only through here: the Store would read a spec's paths.
        """
        if backbone is None:
            return None
        spaces = self.store.spaces()
        found = _named(spaces, backbone) or _named(self.store.spaces(cached=True), backbone)
        if not found:
            raise not_found("backbone", backbone, [portable_space(space).name for space in spaces], "Ingest a dataset.")
        if len(found) > 1:
            choices = listing(f"{portable_space(space).name}@{space.fingerprint}" for space in found)
            raise InputError(f"More than one backbone fits: {choices}. Name one with {option('backbone')}.")
        return found[0]

    def loadable_spec(self, backbone: str) -> str:
        """The spec that a request may have items embedded with: a stored or a default one, and never code."""
        specs = [space.spec for space in self.store.spaces(cached=True)]
        plain = [spec for spec in specs if spec == BackboneSpec(spec.name) and not backbones.runs_code(spec)]
        allowed = self.loadable_backbones | {spec.name for spec in plain if spec.scheme not in ("vectors", "module")}
        if backbone not in allowed:
            raise NotFoundError(f"The server does not run {backbone[:200]!r}. Choose a backbone that it holds.")
        return backbone


def _named(spaces: Iterable[Space], backbone: str) -> list[Space]:
    exact = [space for space in spaces if backbone in _names(space)[0]]
    return exact or [space for space in spaces if backbone in _names(space)[1]]


@lru_cache(256)
def _names(space: Space) -> tuple[set[str], set[str]]:
    """The names of exactly this space, and those that it may share with others."""
    public = portable_space(space)
    # A client may have learnt of an imported space before it was bound to its weights.
    declared = replace(public, weights=None, preprocessing=None)
    exact = {public.name, f"{public.name}@{space.fingerprint}", public.fingerprint, space.fingerprint}
    return exact, {public.spec.name, declared.fingerprint}


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]
