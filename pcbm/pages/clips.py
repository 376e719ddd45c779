"""The clips that a page carries with it."""

from collections import Counter
from collections.abc import Callable, Sequence

from embedstore.errors import NotFoundError, listing

_CLIP_BYTES = 6_000_000


def read_clips(shown: Sequence[str], media: Callable[[str], bytes]) -> tuple[dict[str, bytes], list[str]]:
    """The first clips that fit on a page, and a note if some have gone. `shown` has an id for each of its players."""
    clips, room, gone = {}, _CLIP_BYTES, []
    for id, players in Counter(shown).items():
        try:
            clip = media(id)
        except NotFoundError:
            gone.append(id)
            continue
        if len(clip) * players <= room:
            clips[id], room = clip, room - len(clip) * players
    return clips, [f"The files of {listing(gone, 3)} have gone or changed, so they cannot be played."] * bool(gone)
