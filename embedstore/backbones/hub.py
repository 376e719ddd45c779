"""Find a model's files: in a local folder, in the model hub's cache, or by downloading them."""

import json
import logging
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from fnmatch import fnmatch
from pathlib import Path
from threading import RLock
from typing import Any

from embedstore import feedback
from embedstore.errors import BackboneError, EmbedstoreError

Choices = Sequence[str]  # file names of which any one will do, the best first

CONFIG: Choices = ("config.json",)
WEIGHTS: Choices = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
PROCESSOR: Choices = ("preprocessor_config.json", "processor_config.json")
TOKENIZER: Choices = ("tokenizer.json", "*.model", "vocab.json", "vocab.txt")

_LIBRARIES = ("torch", "timm", "transformers", "open_clip", "huggingface_hub", "onnxscript", "onnx_ir", "onnxruntime")
_REPOSITORY = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_MEGABYTE = 10**6
_SECONDS_TO_ANSWER = 10
_loading = RLock()  # the libraries' loaders change process-wide state, and their lazy imports race
_revisions: ContextVar[dict[str, str] | None] = ContextVar("revisions", default=None)


@contextmanager
def pinned(revisions: dict[str, str]) -> Iterator[None]:
    """Use these commits, by repository, and add to them the commit of any other repository that is used."""
    token = _revisions.set(revisions)
    try:
        yield
    finally:
        _revisions.reset(token)


def pins() -> dict[str, str]:
    """The commits of the enclosing `pinned` block."""
    revisions = _revisions.get()
    return {} if revisions is None else revisions


@contextmanager
def quietly(action: str) -> Iterator[None]:
    """Work on one model at a time, without the libraries' chatter, and turn their failures into one line."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with _loading, warnings.catch_warnings(), _without_library_logs():
        for category in (FutureWarning, DeprecationWarning):
            warnings.simplefilter("ignore", category)
        warnings.filterwarnings("ignore", module="|".join(_LIBRARIES))
        try:
            yield
        except EmbedstoreError:
            raise
        except Exception as error:
            raise BackboneError(f"Cannot {action} ({summary(error)}). Check the model and its files.") from error


@contextmanager
def _without_library_logs() -> Iterator[None]:
    """Let only the libraries' errors through."""
    for variable in ("TRANSFORMERS_VERBOSITY", "HF_HUB_VERBOSITY"):  # these two set their levels as they are imported
        os.environ.setdefault(variable, "error")
    levels = {logger: logger.level for logger in map(logging.getLogger, (*_LIBRARIES, "torch.onnx"))}

    def is_not_chatter(record: logging.LogRecord) -> bool:
        return not any(library in Path(record.pathname).parts for library in _LIBRARIES)

    for logger in levels:
        logger.setLevel(logging.ERROR)
    logging.root.addFilter(is_not_chatter)  # some log on the root logger itself
    try:
        yield
    finally:
        logging.root.removeFilter(is_not_chatter)
        for logger, level in levels.items():
            logger.setLevel(level)


def summary(error: BaseException) -> str:
    """Another library's error, short enough for one line."""
    text = " ".join(str(error).split()).rstrip(".")
    return f"{type(error).__name__}: {text[:200]}{'…' if len(text) > 200 else ''}"


def file_on_disk(source: str, name: str) -> Path | None:
    """A file of a local or cached model. Uses no network."""
    if Path(source).is_absolute():
        file = Path(source, name)
        return file if file.is_file() else None
    if not _REPOSITORY.fullmatch(source):
        return None
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(source, name, revision=pins().get(source))
    except ValueError:  # not a name that the hub allows
        return None
    return Path(cached) if isinstance(cached, str) else None


def model_folder(source: str, *needs: Choices) -> Path:
    """The folder with a file for each need. The network is used only if one is missing."""
    folder = _complete_folder(source, needs)
    if not Path(source).is_absolute():
        pins().setdefault(source, folder.name)  # the cache names a snapshot after its commit
    return folder


def _complete_folder(source: str, needs: Sequence[Choices]) -> Path:
    found = next(filter(None, (file_on_disk(source, name) for name in needs[0])), None)
    if found and all(first_present(found.parent, choices) for choices in needs):
        return found.parent
    folder = Path(source) if Path(source).is_absolute() else _download(source, needs)
    if not folder.is_dir():
        raise BackboneError(f"There is no folder {folder}. Name the folder that the model was saved to.")
    for choices in needs:
        if not first_present(folder, choices):
            raise _incomplete(source, choices)
    return folder


def first_present(folder: Path, choices: Choices) -> Path | None:
    files = (file for pattern in choices for file in sorted(folder.glob(pattern)) if file.is_file())
    return next((file for file in files if all((folder / shard).is_file() for shard in _shards(file))), None)


def _shards(file: Path) -> list[str]:
    """The further files that an index of weights points to."""
    if not file.name.endswith(".index.json"):
        return []
    return sorted(set(json.loads(file.read_text(encoding="utf-8"))["weight_map"].values()))


def _incomplete(source: str, choices: Choices) -> BackboneError:
    remedy = "Name a complete image or audio model of that library."
    if choices == PROCESSOR and Path(source).is_absolute():
        remedy = "Save its image processor or feature extractor there too, with processor.save_pretrained(folder)."
    return BackboneError(f"The model {source} has no {choices[0]}. {remedy}")


def _download(repository: str, needs: Sequence[Choices]) -> Path:
    """Fetch the small files and one copy of the weights into the hub's cache."""
    from huggingface_hub import HfApi, hf_hub_download
    from huggingface_hub.utils import disable_progress_bars

    revision = pins().get(repository)
    with _hub_errors(repository), disable_progress_bars():
        info = HfApi().model_info(repository, revision=revision, files_metadata=True, timeout=_SECONDS_TO_ANSWER)
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or () if "/" not in file.rfilename}
        wanted = list(filter(_is_small, sizes))
        for choices in needs:
            best = next((name for pattern in choices for name in sizes if fnmatch(name, pattern)), None)
            if best is None:
                raise _incomplete(repository, choices)
            wanted.append(best)
            if best.endswith(".index.json"):
                wanted += _shards(Path(hf_hub_download(repository, best, revision=revision)))
        # Weights come last, so a cache that has them has everything.
        for name in dict.fromkeys(wanted):
            description = f"Downloading {repository} (MB)"
            with nullcontext() if _is_small(name) else _megabytes(description, sizes[name] // _MEGABYTE or None) as bar:
                folder = Path(hf_hub_download(repository, name, revision=revision, tqdm_class=bar)).parent
    return folder


def _is_small(name: str) -> bool:
    return name.endswith((".json", ".txt", ".model"))


@contextmanager
def _megabytes(description: str, total: int | None) -> Iterator[Any]:
    """A class of progress bar for the hub's client, which reports through `feedback`."""
    from huggingface_hub.utils import tqdm

    with feedback.progress(description, total) as advance:

        class Bar(tqdm):
            received = 0

            def update(self, n: float | None = 1) -> None:
                before, self.received = self.received, self.received + int(n or 0)
                advance(self.received // _MEGABYTE - before // _MEGABYTE)

        yield Bar


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except EmbedstoreError:
        raise
    except Exception as error:
        cause = error.__cause__ or error  # the client reports a refused file as one that its cache lacks
        status = getattr(getattr(cause, "response", getattr(error, "response", None)), "status_code", None)
        if status in (401, 403, 404) or not _REPOSITORY.fullmatch(repository):
            raise BackboneError(
                f"The model hub has no model {repository!r} that you may download. Check the name, set HF_TOKEN if "
                "it is private or gated, or name a local folder."
            ) from error
        raise BackboneError(
            f"Cannot download {repository} ({summary(cause)}). Check the connection and the disk, or name a local "
            "folder with a copy of the model."
        ) from error
