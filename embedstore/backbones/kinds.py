"""The kinds of backbone. To add one, write a module with `load(target, checkpoint) -> Network` and list it here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    """What a spec's scheme, the part before its colon, stands for."""

    example: str
    module: str | None  # of this package; imported only when such a backbone loads
    folder_marker: str | None = None  # the file that makes a local folder a model of this kind
    why_not_loadable: str = ""


KINDS = {
    "hf": Kind("hf:google/siglip-base-patch16-224", "hf_models", "config.json"),
    "timm": Kind("timm:resnet18.a1_in1k", "timm_models", "config.json"),
    "open_clip": Kind("open_clip:RN50-quickgelu/openai", "open_clip_models", "open_clip_config.json"),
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
