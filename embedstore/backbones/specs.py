"""What a backbone's spec says without loading it. Nothing here loads a model or uses the network."""

import hashlib
import json
import os
import re
import time
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from embedstore.backbones import hub
from embedstore.core.preprocessing import Preprocessing
from embedstore.core.spaces import BackboneSpec, Modality
from embedstore.errors import BackboneError, InputError, not_found


@dataclass(frozen=True)
class Kind:
    """What a spec's scheme, the part before its colon, stands for."""

    example: str
    module: str | None  # in `libraries`; imported only when such a backbone loads
    folder_marker: str | None = None  # the file that makes a local folder a model of this kind
    why_not_loadable: str = ""


# To add a kind, write a module in `libraries` with `load(target, checkpoint, size) -> Network`.
KINDS = {
    "hf": Kind("hf:google/siglip-base-patch16-224", "hf_models", "config.json"),
    "timm": Kind("timm:resnet18.a1_in1k", "timm_models", "config.json"),
    "torchvision": Kind("torchvision:resnet18", "torchvision_models"),
    "open_clip": Kind("open_clip:RN50-quickgelu/openai", "open_clip_models", "open_clip_config.json"),
    "onnx": Kind("onnx:model.onnx", "onnx_models"),
    "py": Kind("py:my_model.py:build", "user_models"),
    "module": Kind(
        "module:NAME",
        None,
        why_not_loadable="it was a module in a Python session. Pass it again with from_module, or use a py: backbone",
    ),
    "vectors": Kind(
        "vectors:NAME",
        None,
        why_not_loadable="its vectors were imported without their model. Ingest them again, naming the backbone",
    ),
}
PRECISIONS = ("float32", "float16", "int8", "bfloat16")
JOINT_TYPES = ("siglip", "clip", "clap", "chinese_clip", "altclip", "metaclip_2")  # transformers' model types

_CLOCK_TICK_NS = 2 * 10**9  # of the coarsest file systems
_LARGEST_BARE_GRAPH = 2**25
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")  # in protobuf: this key, and the length of its value
_DEFAULTS = {"image": KINDS["hf"].example, "audio": "hf:laion/clap-htsat-fused"}
_AUDIO_NAME = re.compile(r"clap|whisper|wav2vec|w2v|hubert|wavlm|audio|speech|(^|[/:_-])ast([_-]|$)", re.IGNORECASE)
# Published widths, so that ready vectors can be checked against a model that was never downloaded.
_JOINT_WIDTHS = {_DEFAULTS["image"]: 768, _DEFAULTS["audio"]: 512, "hf:laion/clap-htsat-unfused": 512}
_WIDTHS = {
    **_JOINT_WIDTHS,
    "hf:facebook/dinov2-small": 384,
    "hf:openai/whisper-tiny": 384,
    "timm:resnet18.a1_in1k": 512,
    "timm:resnet50.a1_in1k": 2048,
}


def default_backbone(modality: Modality) -> str:
    return _DEFAULTS[modality]


def default_describer(modality: str) -> str:
    """The joint model that lends its words to other backbones. CLIP embeds words ten times as fast as SigLIP."""
    return _DEFAULTS["audio"] if modality == "audio" else "open_clip:ViT-B-32-quickgelu/openai"


def parse_spec(
    text: str,
    *,
    checkpoint: str | Path | None = None,
    layer: str | None = None,
    precision: str = "float32",
    **preprocessing: Any,
) -> BackboneSpec:
    """Check the form of a spec such as "timm:resnet18.a1_in1k", and make its local paths absolute.

    `preprocessing` is `size`, `resize`, `mean` and `std`, as for `Store.ingest`.
    """
    scheme, _, target = text.strip().partition(":")
    if scheme not in KINDS:
        hint = ""
        if text.strip() and ":" not in text:
            guess = f"py:{text}:FUNCTION" if text.endswith(".py") else f"hf:{text}" if "/" in text else f"timm:{text}"
            guess = f"onnx:{text}" if text.endswith(".onnx") else guess
            hint = f" Did you mean {guess}?"
        forms = ", ".join(kind.example for kind in KINDS.values() if kind.module)
        raise InputError(f"Unknown backbone {text!r}.{hint} A backbone starts with its library, as in {forms}.")
    if not target:
        raise InputError(f"The backbone {text!r} names no model. Write it like {KINDS[scheme].example}.")
    if precision not in PRECISIONS:
        raise InputError(str(not_found("precision", precision, PRECISIONS)))
    if scheme == "py":
        file, _, function = target.rpartition(":")
        if not file or not function.isidentifier():
            raise InputError(f"The backbone {text!r} needs a file and a function, as in {KINDS['py'].example}.")
        target = f"{_absolute(file)}:{function}"
    elif scheme == "onnx":  # the file is its own checkpoint
        target, checkpoint = _absolute(checkpoint or target), None
    elif _is_local(target, KINDS[scheme].folder_marker):
        target = _absolute(target)
    weights = Path(_absolute(checkpoint)) if checkpoint else None
    if weights and weights.is_dir():
        if _is_whole_model(weights, scheme):
            target, weights = str(weights), None
        else:
            weights = hub.first_present(weights, ("model.safetensors", "pytorch_model.bin")) or weights
    settings = Preprocessing.of(**preprocessing).as_text()
    return BackboneSpec(f"{scheme}:{target}", str(weights) if weights else None, layer or None, precision, **settings)


def split_spec(spec: BackboneSpec) -> tuple[str, str]:
    """The scheme, and what follows it."""
    scheme, _, target = spec.name.partition(":")
    return scheme, target


def runs_code(spec: BackboneSpec) -> bool:
    """Whether loading runs a Python file that the spec names."""
    return split_spec(spec)[0] == "py"


def local_stamp(spec: BackboneSpec) -> str:
    """A hash of the contents of the local files that the spec names, or "" if it names none."""
    target = split_spec(spec)[1]
    named = [Path(target.rpartition(":")[0] if runs_code(spec) else target), Path(spec.checkpoint or "")]
    named += _weights_beside(Path(target)) if spec.scheme == "onnx" else []
    hashes = [
        [_hash_of(file) for file in sorted(path.iterdir() if path.is_dir() else [path]) if file.is_file()]
        for path in filter(Path.is_absolute, named)
    ]
    return hashlib.sha256(repr(hashes).encode()).hexdigest()[:16] if hashes else ""


def _weights_beside(file: Path) -> list[Path]:
    """The files in which an ONNX graph keeps its weights. Such a graph is small, and its bytes show their names."""
    if not file.is_file() or file.stat().st_size > _LARGEST_BARE_GRAPH:
        return []
    data = file.read_bytes()
    names = {data[found.end() : found.end() + found[1][0]] for found in _LOCATION.finditer(data)}
    return [file.parent / os.fsdecode(name) for name in sorted(names) if b".." not in name and b"/" not in name[:1]]


def _hash_of(file: Path) -> str:
    status = file.stat()
    # A process asks many times. No copy or tool preserves the time of a file's last change of status.
    settled = time.time_ns() - status.st_ctime_ns > _CLOCK_TICK_NS
    return _hash_once(file, status.st_ino, status.st_size, status.st_ctime_ns if settled else time.time_ns())


@lru_cache(256)
def _hash_once(file: Path, *state: int) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:  # loading it will name the cause
        return ""


def model_files(spec: BackboneSpec) -> tuple[str, ...]:
    """The files in which `write_model` hands a model back. Several are a folder that its library loads."""
    scheme, target = split_spec(spec)
    file = Path(spec.checkpoint or "")
    if scheme == "onnx":
        return ("model.onnx",)
    if scheme == "hf" and (not spec.checkpoint or file.suffix == ".safetensors" or file.name in hub.WEIGHTS):
        return "model.safetensors", *hub.CONFIG, *hub.PROCESSOR
    if scheme == "timm" and not spec.checkpoint and ("/" in target or Path(target).is_absolute()):
        return "model.safetensors", *hub.CONFIG
    return ("checkpoint.safetensors" if file.suffix == ".safetensors" else "checkpoint.pt",)


def guess_modality(spec: BackboneSpec) -> Modality:
    """From the model's configuration where that is on disk, and otherwise from its name."""
    scheme, target = split_spec(spec)
    config = _config(spec)
    if scheme in ("timm", "torchvision", "onnx"):
        return "image"
    if config and scheme == "open_clip":
        return "audio" if "audio_cfg" in config else "image"
    name = config.get("model_type") or Path(target).name
    return "audio" if _AUDIO_NAME.search(name) else "image"


def declared_dim(spec: BackboneSpec) -> int | None:
    """The width of the vectors, or None where only loading would tell."""
    if spec.layer or spec.checkpoint:
        return None
    config = _config(spec)
    if split_spec(spec)[0] == "open_clip":
        return config.get("embed_dim")
    return _WIDTHS.get(spec.name) or (config.get("projection_dim") if has_text_encoder(spec) else None)


def has_text_encoder(spec: BackboneSpec) -> bool | None:
    """Whether the backbone also embeds text, or None where only loading would tell."""
    scheme = split_spec(spec)[0]
    if spec.layer or scheme not in ("hf", "open_clip"):
        return False
    if scheme == "open_clip":
        return True
    config = _config(spec)
    if config:
        return is_joint(config)
    return spec.name in _JOINT_WIDTHS if spec.name in _WIDTHS else None


def uses_quick_gelu(spec: BackboneSpec) -> bool | None:
    """Which activation an open_clip model has, or None where its configuration is not on this machine."""
    scheme, target = split_spec(spec)
    config = _config(spec) if scheme == "open_clip" else {}
    if not config:
        return None
    name, _, tag = target.partition("/")
    if config.get("quick_gelu") or not (tag and _built_in_config(target)):
        return bool(config.get("quick_gelu"))
    import open_clip  # only it knows which tags were trained with QuickGELU

    return bool(open_clip.get_pretrained_cfg(name, tag).get("quick_gelu"))


def is_joint(config: dict[str, Any]) -> bool:
    """Whether a transformers configuration describes a model with a text tower in the same space."""
    classifier = any("Classification" in name for name in config.get("architectures") or ())
    return config.get("model_type") in JOINT_TYPES and not classifier


def read_config(file: Path) -> dict[str, Any]:
    try:
        config = json.loads(file.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise BackboneError(f"Cannot read {file}: {error}. Save or download the model again.") from error
    if not isinstance(config, dict):
        raise BackboneError(f"{file} is not a model's configuration. Save or download the model again.")
    return config


def _config(spec: BackboneSpec) -> dict[str, Any]:
    """The model's configuration if it is on this machine, and otherwise nothing."""
    scheme, target = split_spec(spec)
    file = None
    if scheme == "hf":
        file = hub.file_on_disk(target, "config.json")
    elif scheme == "open_clip":
        file = hub.file_on_disk(target.removeprefix("hf-hub:"), "open_clip_config.json") or _built_in_config(target)
    config = read_config(file) if file else {}
    return config.get("model_cfg", config)


def _built_in_config(target: str) -> Path | None:
    package = find_spec("open_clip")  # importing it takes seconds
    if package is None or package.origin is None:
        return None
    file = Path(package.origin).with_name("model_configs") / f"{target.partition('/')[0]}.json"
    return file if file.is_file() else None


def _is_whole_model(folder: Path, scheme: str) -> bool:
    needs = {"hf": (hub.CONFIG, hub.PROCESSOR), "timm": (hub.CONFIG,)}
    return scheme in needs and all(hub.first_present(folder, choices) for choices in needs[scheme])


def _is_local(target: str, marker: str | None) -> bool:
    if marker is None:
        return False
    if target.startswith((".", "~")) or Path(target).is_absolute():
        return True
    # A folder that merely shares a model's name, such as one of results, must not shadow the model.
    return (Path(target) / marker).is_file()


def _absolute(path: str | Path) -> str:
    return str(Path(path).expanduser().resolve())
