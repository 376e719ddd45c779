"""The keywords that bank builders share."""

from collections.abc import Sequence
from typing import TypedDict

from embedstore.concepts.cav.fit import Method
from embedstore.concepts.text.textmap import Route
from embedstore.core.spaces import Space

Backbone = str | Space | None


class Saving(TypedDict, total=False):
    """How a new bank is kept.

    Attributes:
        name: By default a fresh one.
        replace: Needed for a name that is taken.
        save: With False the bank is only returned.
    """

    name: str | None
    replace: bool
    save: bool


class Target(Saving, total=False):
    """The keywords of `Saving`, and the bank's space.

    Attributes:
        backbone: A spec or a `Space`. It may be left out where only one fits.
    """

    backbone: Backbone


class TextOptions(Target, total=False):
    """The keywords of `Target`, and how words become directions.

    Attributes:
        dataset: Decides the backbone, and gives a text map its items.
        templates: Captions such as "a photo of {}", whose embeddings are averaged. By default CLIP and SigLIP get
            "a photo with {} in it", CLAP "the sound of {}", and other models the word alone.
        bare: The paper's method: the word's own embedding, with no default caption and no centring.
        route: The text map to go through, "aligned" or "head". By default a backbone's own text encoder comes first.
    """

    dataset: str | None
    templates: Sequence[str]
    bare: bool
    route: Route | None


class CavOptions(Target, total=False):
    """The keywords of `Target`, and how CAVs are fitted.

    Attributes:
        method: "svm", the default, or "mean" for the difference of the means.
        examples: How many positives, and negatives, to fit on. As many again are held out. By default 50.
        seed: Draws the examples.
    """

    method: Method
    examples: int
    seed: int
