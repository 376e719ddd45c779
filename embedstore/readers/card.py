"""What the header of a Hugging Face dataset's README.md says about reading its folders."""

from dataclasses import replace
from pathlib import Path

from embedstore.feedback import note, warn
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables.text import first_bytes


def with_dataset_card(folder: Path, options: ReadOptions) -> ReadOptions:
    card = folder / "README.md"
    text = first_bytes(card, 2**18).decode("utf-8-sig", "replace") if card.is_file() else ""
    if not text.startswith("---"):
        return options
    import yaml

    try:
        configs = next(yaml.safe_load_all(text))["configs"]
        drops_labels = all(config.get("drop_labels") for config in configs)
        lists_files = any("data_files" in config or "data_dir" in config for config in configs)
    except (yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError, RecursionError):
        return options  # some other kind of header
    if lists_files:
        warn(f"{card} chooses files by patterns, which are not applied. All files are read, and folders give splits.")
    if configs and drops_labels:
        note(f"{card} says that the folders' names are not labels.")
        return replace(options, unlabelled=True, label_names=None)
    return options
