"""The user's own model: py:FILE:FUNCTION, or a module in hand."""

import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from embedstore.backbones import weights
from embedstore.backbones.audio import Windows, probe_clips
from embedstore.backbones.checkpoints import Checkpoint
from embedstore.backbones.hub import summary
from embedstore.backbones.images import as_array, image_frontend, repeatable_digest
from embedstore.backbones.network import Network, forward
from embedstore.errors import BackboneError, not_found
from embedstore.spelling import option

_WINDOW_SECONDS = 10.0


def load(target: str, checkpoint: Checkpoint | None, size: tuple[int, int] | None) -> Network:
    file, _, function = target.rpartition(":")
    if not Path(file).is_file():
        raise BackboneError(f"There is no file {file}. Put it back, or name the file that builds the model.")
    with _running(Path(file)):
        names = runpy.run_path(file, run_name="embedstore_backbone")
    if not callable(build := names.get(function)):
        raise not_found(
            f"function in {Path(file).name} named", function, [key for key in names if callable(names[key])]
        )
    with _running(Path(file)):
        built = build()
        again = built if checkpoint else build()
    if not isinstance(built, tuple | list) or len(built) != 2:
        raise BackboneError(f"{target} returned a {type(built).__name__}. Make it return (module, preprocess).")
    network = user_network(*built)
    if checkpoint:
        weights.load_state(network.model, checkpoint.read(), checkpoint)
    elif weights.digest(again[0]) != weights.digest(network.model):
        raise BackboneError(
            f"{target} gives other weights on each call, so some are random. Load trained weights in it, or pass "
            f"{option('checkpoint')}. If random ones are meant, call torch.manual_seed in it."
        )
    return network


def user_network(
    module: Any, preprocess: Any, sample_rate: int | None = None, window_seconds: float | None = None
) -> Network:
    """A model of images, or of sound if there is a sample rate here or as an attribute of `preprocess`."""
    if not isinstance(module, nn.Module) or not callable(preprocess):
        raise BackboneError(
            f"A backbone needs a torch.nn.Module and a preprocessing function, not a {type(module).__name__} and a "
            f"{type(preprocess).__name__}. Give them in that order."
        )
    rate = sample_rate or getattr(preprocess, "sample_rate", None)
    seconds = window_seconds or getattr(preprocess, "window_seconds", _WINDOW_SECONDS)
    frontend = _windows(preprocess, int(rate), float(seconds)) if rate else image_frontend(preprocess)
    return Network(module, frontend, logits=forward, untried=True)


def _windows(preprocess: Callable[[torch.Tensor], Any], rate: int, seconds: float) -> Windows:
    def features(samples: np.ndarray) -> np.ndarray:
        return as_array(preprocess(torch.tensor(samples)))

    first, again = ([features(clip.samples[: round(rate * seconds)]) for clip in probe_clips(rate)] for _ in range(2))
    return Windows(rate, seconds, features, {"extractor": "function", "probe_digest": repeatable_digest(first, again)})


@contextmanager
def _running(file: Path) -> Iterator[None]:
    """Let the user's code import its neighbours, keep its prints out of results, and say where it failed."""
    sys.path.insert(0, str(file.parent))
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        where = f" in line {lines[-1]}" if lines else ""
        raise BackboneError(f"{file} failed{where} ({summary(error)}). Fix it and try again.") from error
    finally:
        sys.path.remove(str(file.parent))
