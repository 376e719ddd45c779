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
from embedstore.io.drafts import drafting
from embedstore.readers.pickles import load_pickle

_FORMAT = 1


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
                meta=json.dumps(meta),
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
        raise InputError(f"{path} is not a whole bank from `embedstore concepts export`. Export it again.") from error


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
            "Name the backbone that it was built on with --backbone."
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
        raise InputError(f"--names gives names to the keys 0 to {len(names) - 1}, but the bank has {listing(unnamed)}.")
    return tuple(names[key] for key in keys)
