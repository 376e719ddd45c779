"""Banks as files: our own .npz, and the pickles of the paper's original code."""

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from embedstore.core.bank import ConceptBank
from embedstore.core.records import Artifact
from embedstore.core.spaces import Space
from embedstore.errors import EmbedstoreError, InputError, listing
from embedstore.feedback import note, warn
from embedstore.io.drafts import drafting
from embedstore.io.privacy import portable
from embedstore.readers.pickles import load_pickle
from embedstore.spelling import option

_FORMAT = 1
_CUB_ATTRIBUTES = 312
# The positions, from 0, of the 112 attributes that Koh et al. (2020) kept. The paper's CUB banks number these 0 to 111.
_KOH_POSITIONS = (
    1, 4, 6, 7, 10, 14, 15, 20, 21, 23, 25, 29, 30, 35, 36, 38, 40, 44, 45, 50, 51, 53, 54, 56, 57, 59, 63, 64, 69, 70,
    72, 75, 80, 84, 90, 91, 93, 99, 101, 106, 110, 111, 116, 117, 119, 125, 126, 131, 132, 134, 145, 149, 151, 152, 153,
    157, 158, 163, 164, 168, 172, 178, 179, 181, 183, 187, 188, 193, 194, 196, 198, 202, 203, 208, 209, 211, 212, 213,
    218, 220, 221, 225, 235, 236, 238, 239, 240, 242, 243, 244, 249, 253, 254, 259, 260, 262, 268, 274, 277, 283, 289,
    292, 293, 294, 298, 299, 304, 305, 308, 309, 310, 311,
)  # fmt: skip


def write_bank(bank: ConceptBank, path: Path) -> None:
    """The whole bank as .npz, or its names as .txt."""
    if path.suffix not in (".npz", ".txt"):
        raise InputError(f"Cannot tell what to write to {path}. End the name in .npz (the bank) or .txt (its names).")
    with drafting(path) as draft:
        if path.suffix == ".txt":
            draft.write_text("".join(f"{name}\n" for name in bank.names), encoding="utf-8")
        else:
            meta = {"format": _FORMAT, "name": bank.name, "space": bank.space.to_dict(), **bank.to_artifact().meta}
            np.savez_compressed(
                draft,
                names=np.array(bank.names),
                vectors=bank.vectors,
                intercepts=bank.intercepts,
                meta=json.dumps(portable(meta)),
            )


def is_exported(data: bytes) -> bool:
    return data.startswith(b"PK")


def read_exported(data: bytes, path: Path) -> ConceptBank:
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            meta, arrays = json.loads(file["meta"].item()), {key: file[key] for key in ("vectors", "intercepts")}
        if meta["format"] > _FORMAT:
            raise InputError(f"{path} has bank format {meta['format']}, and this release reads {_FORMAT}. Upgrade.")
        return ConceptBank.from_artifact(Artifact(meta["name"], Space.from_dict(meta["space"]), meta, arrays))
    except EmbedstoreError:
        raise
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a whole bank as they are exported. Export it again.") from error


def read_pickled(data: bytes, path: Path, space: Space, names: Sequence[str] = ()) -> ConceptBank:
    """A pickle of `{name: (vector, train accuracy, validation accuracy, intercept, margins)}`.

    `names` names the concepts whose keys are positions, as in the CUB banks.
    """
    entries = load_pickle(data, str(path))
    try:
        vectors = [np.asarray(entry[0], np.float32).ravel() for entry in entries.values()]
        intercepts = [np.asarray(entry[3], np.float32).item() for entry in entries.values()]
        scores = [{"train_accuracy": _score(entry[1]), "accuracy": _score(entry[2])} for entry in entries.values()]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a concept bank. It must map each name to (vector, train accuracy, validation accuracy, "
            "intercept, margins)."
        ) from error
    if widths := {len(vector) for vector in vectors} - {space.dim}:
        raise InputError(
            f"{path} has vectors {min(widths)} wide, but {space.name} is {space.dim} wide. "
            f"Name the backbone that it was built on with {option('backbone')}."
        )
    concepts = _concept_names(list(entries), names)
    origin = {"kind": "imported", "file": path.name}
    details = dict(zip(concepts, scores, strict=True))
    return ConceptBank(path.stem, concepts, np.array(vectors), np.array(intercepts), space, origin, details)


def _score(value: Any) -> float | None:
    return None if value is None or not np.isfinite(value) else float(value)


def _concept_names(keys: list[Any], names: Sequence[str]) -> tuple[str, ...]:
    if not names:
        return tuple(f"concept {key}" if isinstance(key, int) else str(key) for key in keys)
    if unnamed := [key for key in keys if not (isinstance(key, int) and 0 <= key < len(names))]:
        raise InputError(
            f"{option('names')} gives names to the keys 0 to {len(names) - 1}, but the bank has {listing(unnamed)}."
        )
    if all(name.startswith(f"{line} ") for line, name in enumerate(names, 1)):  # as in CUB's attributes.txt
        names = [name.partition(" ")[2] for name in names]
    if len(names) == _CUB_ATTRIBUTES and max(keys, default=0) < len(_KOH_POSITIONS):
        if len(keys) != len(_KOH_POSITIONS):
            raise InputError(
                f"The bank's {len(keys)} keys may number all of CUB's attributes, or only those that Koh et al. kept. "
                f"Give {option('names')} with just one name for each key, from 0 to {max(keys, default=0)}."
            )
        note(f"Naming the bank's concepts as the {len(keys)} of CUB's attributes that Koh et al. kept.")
        names = [names[position] for position in _KOH_POSITIONS]
    elif len(names) > len(keys):
        warn(f"There are {len(names)} names for {len(keys)} concepts. Check that key 0 is the first name, and so on.")
    return tuple(names[key] for key in keys)
