"""Putting words to a dataset's items: which model does it, on which items, and with what vocabulary."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from embedstore import backbones
from embedstore.concepts import Word, read_words
from embedstore.core import ConceptBank, Embeddings, Space
from embedstore.errors import BackboneError, InputError, counted
from embedstore.feedback import Reporter, note, reporting_to
from embedstore.spelling import option
from pcbm.audit.findings import Finding
from pcbm.audit.lexicon import Descriptions, Lexicon

if TYPE_CHECKING:
    from embedstore import DatasetInfo, StoreLike

Words = str | Path | Sequence[str | Word]  # a file of words, or the words
Sampler = Callable[[np.ndarray, int], np.ndarray]  # from a mask of available items and a size to a mask of chosen ones

# Items that are not described get their attributes from the subject's own vectors, which serves a repair less well.
_SAMPLE = 5000
# A sample takes the mistakes first, so where a third of the items name a slice, the rest add little to a repair.
_FIRST_SHARE, _FEWEST_FIRST = 1 / 3, 300
MOST_SEARCHED = 20_000  # vectors that cost nothing to get still cost time to search
_TRUSTED_MAP = 0.5  # the held-out quality from which an aligned text map may name a slice


@dataclass(frozen=True, eq=False)
class Described:
    """Some of the audited items in a space that words can reach."""

    name: str
    space: Space
    descriptions: Descriptions
    embed: Callable[[list[str]], ConceptBank]  # more words, in that space
    trusted: bool  # its words are good enough to name a slice
    can_grow: bool = False  # it is a first look, and more files could be described


class _Quiet(Reporter):
    def warn(self, message: str) -> None:
        pass


def describe(
    store: "StoreLike",
    info: "DatasetInfo",
    data: Embeddings,
    classes: Sequence[str],
    sampler: Sampler,
    *,
    describer: str | None = None,
    words: Words = (),
    sample: int | None = None,
    first_look: bool = False,
) -> Described:
    """Describe the items with the model that is asked for, or else the one that costs least.

    That is a joint model whose vectors the store holds, then the default one if the items have files, and last a
    text map into the space of `data`. Without a `sample`, a `first_look` embeds only some of the files.

    Raises:
        BackboneError: no words can reach these items.
    """
    own = read_words(words) if isinstance(words, str | Path) else list(words)
    joint = [space for space in (data.space, *info.spaces) if backbones.has_text_encoder(space.spec)]
    if describer is not None:
        wanted = backbones.parse_spec(describer)
        if backbones.has_text_encoder(wanted) is False:
            raise InputError(f"{describer} has no text encoder. Give {option('describer')} a model such as CLIP.")
        joint = [space for space in joint if space.spec == wanted]
    name, size = describer or backbones.default_describer(info.modality), sample or _SAMPLE

    held, can_grow = _held(store, data, joint[0]) if joint else None, False
    # Without files, a few held vectors do more good as the pairs of a text map, which reaches every item.
    few = held is not None and 2 * len(held) < len(data) and describer is None and _mapped(store, data.space)
    if held is not None and (len(held) >= min(size, len(data)) or not (info.with_media or few)):
        name, embedded = held.space.name, held
    elif info.with_media:
        name = name if held is None else held.space.name
        first = max(_FEWEST_FIRST, round(_FIRST_SHARE * len(data)))
        can_grow = first_look and sample is None and held is None and first < min(size, len(data))
        ids = data.ids[sampler(np.ones(len(data), bool), first if can_grow else size)].tolist()
        note(f"Describing {counted(len(ids))} with {name}.")
        try:
            embedded = store.embed_items(ids, data.dataset, backbone=name)
        except BackboneError:
            if describer is not None or not _mapped(store, data.space):
                raise
            name, embedded, can_grow = f"a text map into {data.space.name}", data, False
    elif describer is not None:
        raise InputError(
            f"The items have no files, and no vectors of {describer}. Ingest their files, or such vectors."
        )
    else:
        name, embedded = f"a text map into {data.space.name}", data
    if not len(embedded):
        raise BackboneError("The items' files have gone, so they cannot be described. Ingest them from where they are.")

    positions = {id: row for row, id in enumerate(embedded.ids.tolist())}
    chosen = sampler(np.array([id in positions for id in data.ids.tolist()]), sample or MOST_SEARCHED)
    vectors = embedded.vectors[[positions[id] for id in data.ids[chosen].tolist()]]
    mapped = None if backbones.has_text_encoder(embedded.space.spec) else data.dataset
    bank = store.concepts.from_vocabulary(extra=own, backbone=embedded.space, dataset=mapped, save=False)

    def embed(phrases: list[str]) -> ConceptBank:
        return store.concepts.from_text(phrases, backbone=embedded.space, dataset=mapped, save=False)

    descriptions = Descriptions(Lexicon.of(bank, embed, own, classes), chosen, vectors)
    text_map = bank.origin.get("map")
    trusted = not text_map or (text_map["route"] == "aligned" and text_map["quality"] >= _TRUSTED_MAP)
    return Described(name, embedded.space, descriptions, embed, trusted, can_grow)


def looks(
    store: "StoreLike",
    info: "DatasetInfo",
    data: Embeddings,
    classes: Sequence[str],
    sampler: Sampler,
    unreached: Callable[[BackboneError], None],
    *,
    describer: str | None,
    words: Words = (),
    sample: int | None = None,
) -> Iterator[Described | None]:
    """A first look at the items, and then a full one if that describes more. Stop as soon as one is enough.

    Where no words can reach the items and no describer was asked for, `unreached` hears why, and the look is None.
    """
    look = partial(describe, store, info, data, classes, sampler, describer=describer, words=words, sample=sample)
    try:
        yield (first := look(first_look=True))
        if first.can_grow:
            yield look()
    except BackboneError as error:
        if describer is not None:
            raise
        unreached(error)
        yield None


def lacks_a_name(findings: Iterable[Finding]) -> bool:
    """Whether the leading confirmed slice was drawn on a sample and has no words, which more items may give it."""
    slices = (one for one in findings if one.confirmed and one.kind != "class")
    return next((one.wordless and one.estimated for one in slices), False)


def _held(store: "StoreLike", data: Embeddings, space: Space) -> Embeddings:
    if space.matches(data.space):
        return data
    with reporting_to(_Quiet()):  # a describer need not hold every item
        everything = store.embeddings(data.dataset, space)
    return everything.take(np.isin(everything.ids, data.ids))


def _mapped(store: "StoreLike", space: Space) -> bool:
    return bool(store.artifacts.names("map", space))
