"""The binary formats that pass between the server and its client: Arrow for vectors, safetensors for the rest."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import safetensors.numpy

from embedstore.core.records import Embeddings
from embedstore.core.spaces import Space
from embedstore.errors import InputError

ARROW = "application/vnd.apache.arrow.stream"
BINARY = "application/octet-stream"
MESSAGES_HEADER = "embedstore-messages"  # the notes and warnings of one request, as JSON
FRONT_END_HEADER = "embedstore-front-end"  # "python" or "cli", for which the server then writes its messages

_KEY = "embedstore"


def to_batch(data: Embeddings, space: Space) -> pa.RecordBatch:
    """`space` is the space as the client may see it."""
    about = {"space": space.to_dict(), "dataset": data.dataset, "version": data.version}
    columns = {
        "id": pa.array(data.ids, pa.string()),
        "labels": pa.array(data.labels, pa.list_(pa.string())),
        "split": pa.array(data.splits, pa.string()),
        "group": pa.array(data.groups, pa.int32()),
        "content_hash": pa.array(data.hashes, pa.string()),
        "vector": pa.FixedSizeListArray.from_arrays(data.vectors.ravel(), space.dim),
    }
    return pa.record_batch(columns, metadata={_KEY: json.dumps(about | {"automatic_split": data.automatic_split})})


def from_arrow(rows: pa.Table) -> Embeddings:
    about = json.loads(rows.schema.metadata[_KEY.encode()])
    space = Space.from_dict(about.pop("space"))
    parts = [chunk.flatten().to_numpy() for chunk in rows["vector"].chunks]
    return Embeddings(
        ids=rows["id"].to_numpy(),
        vectors=np.concatenate([np.empty(0, np.float32), *parts]).reshape(-1, space.dim),
        labels=list(map(tuple, rows["labels"].to_pylist())),
        splits=rows["split"].to_numpy(),
        groups=rows["group"].to_numpy().copy(),
        hashes=rows["content_hash"].to_numpy(),
        space=space,
        **about,
    )


def pack(arrays: Mapping[str, np.ndarray], about: str) -> bytes:
    """A safetensors file whose header holds `about`, which is JSON."""
    contiguous = {name: np.require(array, None, "C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, {_KEY: about})


def unpack(data: bytes) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        arrays = safetensors.numpy.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return arrays, dict(json.loads(header["__metadata__"][_KEY]))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"This is not a safetensors file with a JSON object under {_KEY!r} in its metadata. No other is accepted."
        ) from error
