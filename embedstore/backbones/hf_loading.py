"""Load a transformers model or tokenizer whole, from files on this machine."""

from typing import Any

import torch
import transformers
from torch import Tensor, nn

from embedstore.backbones import hub, weights
from embedstore.backbones.checkpoints import Checkpoint, State
from embedstore.backbones.text import Tokenize
from embedstore.errors import BackboneError


def load_pretrained(source: str, class_name: str, checkpoint: Checkpoint | None = None) -> nn.Module:
    """A model with every weight from its files. Code that the files name is never run."""
    transformers.logging.disable_progress_bar()
    kind = getattr(transformers, class_name, None)
    if kind is None:
        raise BackboneError(f"{source} needs {class_name}, which transformers lacks. Load it in a py: backbone.")
    folder = hub.model_folder(source, hub.CONFIG, *([] if checkpoint else [hub.WEIGHTS]))
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config.model_type == "vit_mae":
        config.mask_ratio = 0.0  # it hides random patches even in eval mode
    options = {"config": config, "dtype": torch.float32, "output_loading_info": True}
    if checkpoint:
        state = checkpoint.read()
        kind = transformers.MODEL_MAPPING[type(config)] if class_name == "AutoModel" else kind
        _count_labels(config, state)
        model, report = kind.from_pretrained(None, state_dict=state, **options)
        # Another task's head may go unused, but not further layers of the model's own parts.
        parts = tuple(f"{name}." for name, _ in model.base_model.named_children())
        unused = [
            key
            for key in report["unexpected_keys"]
            if key.removeprefix(f"{model.base_model_prefix}.").startswith(parts)
        ]
        weights.require_no_extra(unused, checkpoint)
    else:
        model, report = kind.from_pretrained(folder, trust_remote_code=False, weights_only=True, **options)
    missing = set(report["missing_keys"])
    if pooler := {key for key in missing if key.startswith("pooler.")}:  # many checkpoints never had one
        model.pooler = None
    weights.require_complete(missing - pooler, checkpoint or source)
    return model.eval()


def _count_labels(config: Any, state: State) -> None:
    """Another checkpoint has its own classes, and the configuration does not name them."""
    heads = [value for key, value in state.items() if key.startswith("classifier.") and value.ndim == 2]
    if heads:
        config.id2label = {row: f"LABEL_{row}" for row in range(len(heads[-1]))}
        config.label2id = {name: row for row, name in config.id2label.items()}


def hub_tokenizer(source: str, context: int, *, pad_to_context: bool = False, lower: bool = False) -> Tokenize:
    """The tokenizer saved with a transformers model."""
    folder = hub.model_folder(source, hub.CONFIG, hub.TOKENIZER)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    context = min(context, tokenizer.model_max_length)

    def tokenize(texts: list[str]) -> tuple[dict[str, Tensor], list[bool]]:
        texts = [text.lower() for text in texts] if lower else texts
        cut = [len(ids) > context for ids in tokenizer(texts, truncation=True, max_length=context + 1)["input_ids"]]
        padding = "max_length" if pad_to_context else "longest"
        return dict(tokenizer(texts, padding=padding, truncation=True, max_length=context, return_tensors="pt")), cut

    return tokenize
