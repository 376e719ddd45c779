"""Keeps the vectors of long lists of texts in the cache folder, so that a machine embeds a vocabulary only once.

Each batch is a file of its own, so an interrupted run goes on where it stopped, and two processes need no lock.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from embedstore.backbones.protocols import TextEncoder
from embedstore.core.spaces import Space
from embedstore.feedback import note
from embedstore.io.downloads import cache_folder
from embedstore.io.drafts import drafting

_LONG = 100  # texts; what people search for is never kept outside their store
_SLOW = 1000  # texts, for which SigLIP takes minutes


def kept_vectors(space: Space, texts: Sequence[str]) -> dict[str, np.ndarray]:
    """The vectors that this machine has for any of these texts. A damaged file counts as absent."""
    wanted = {_digest(text): text for text in texts}
    found: dict[str, np.ndarray] = {}
    for file in _folder(space).glob("[!.]*.npz"):
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), file.open("rb") as opened:
            saved = np.load(opened)
            rows = {wanted[key]: row for row, key in enumerate(saved["keys"].tolist()) if key in wanted}
            found.update(zip(rows, saved["vectors"][list(rows.values())], strict=True) if rows else ())
    return found


def embed_and_keep(encoder: TextEncoder, space: Space, texts: Sequence[str]) -> np.ndarray:
    """`encoder.embed_text(texts)`, without the work that this machine has done before with the same weights."""
    from embedstore.backbones.text import TextTower

    tower = getattr(encoder, "text", None)
    if not isinstance(tower, TextTower):  # nothing says that the space's weights decide another encoder's vectors
        return encoder.embed_text(texts)
    vectors = kept_vectors(space, texts)
    missing = [text for text in texts if text not in vectors]
    if len(missing) >= _SLOW and "siglip" in space.name.lower():
        note(
            f"SigLIP needs several minutes of a CPU for these {len(missing):,} texts, once on this machine. If you "
            "interrupt it, it goes on from there next time. CLIP embeds text more than ten times as fast."
        )
    if missing:
        keep = partial(_keep, _folder(space)) if len(texts) >= _LONG else None
        vectors.update(zip(missing, tower.embed_text(missing, after_batch=keep), strict=True))
    return np.stack([vectors[text] for text in texts])


def _keep(folder: Path, texts: list[str], vectors: np.ndarray) -> None:
    keys = [_digest(text) for text in texts]
    with suppress(OSError), drafting(folder / f"{_digest(''.join(keys))}.npz") as draft:  # a full disk only costs time
        np.savez(draft, keys=keys, vectors=vectors)


def _folder(space: Space) -> Path:
    return cache_folder() / "words" / _digest(f"{space.fingerprint} {space.name}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
