"""The keywords that bank builders share."""

from collections.abc import Sequence
from typing import TypedDict

from embedstore.concepts.cav.fit import Method
from embedstore.concepts.text.textmap import Route
from embedstore.core.spaces import Space

Backbone = str | Space | None


class Saving(TypedDict, total=False):
    name: str | None  # by default a fresh one
    replace: bool  # needed for a name that is taken
    save: bool  # with False the bank is only returned


class Target(Saving, total=False):
    backbone: Backbone  # may be left out where only one fits, as may a dataset


class TextOptions(Target, total=False):
    dataset: str | None
    templates: Sequence[str]  # such as "a photo of {}"; by default the word alone
    bare: bool  # the paper's method: the word's own embedding, not centred
    route: Route | None  # for a backbone with no text encoder


class CavOptions(Target, total=False):
    method: Method
    examples: int  # a side
    seed: int
