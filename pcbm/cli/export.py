"""`pcbm export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from embedstore.cli import AllowCode, Output, open_store
from embedstore.errors import InputError
from pcbm.cli.options import ConceptsOnly, FromStore, Model
from pcbm.cli.pasting import line, unlike_an_option
from pcbm.cli.views import applicable


def export(
    model: Model,
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write into.")],
    store: FromStore = None,
    torch: Annotated[bool, Option("--torch", help="Also write backbone and model as one torch module.")] = False,
    state_dict: Annotated[
        bool, Option("--state-dict", help="Write your own checkpoint, in its format, with a new last layer.")
    ] = False,
    checkpoint: Annotated[Path | None, Option(metavar="FILE", help="That checkpoint, if it has moved.")] = None,
    concepts_only: ConceptsOnly = False,
    replace: Annotated[bool, Option("--replace", help="Overwrite an earlier export in that folder.")] = False,
    allow_code: AllowCode = False,
) -> Output:
    """Write a standalone model that predicts with NumPy alone, or your own checkpoint with a new last layer."""
    from pcbm.repairing.checkpoint import export_checkpoint
    from pcbm.subjects.models import is_repaired_head, load_model
    from pcbm.training.export import export_model

    opened = open_store(store, allow_code=allow_code, device="cpu")
    if state_dict or checkpoint or is_repaired_head(opened, model):
        if torch or concepts_only:
            raise InputError("A checkpoint is exported alone. Leave out --torch and --concepts-only.")
        path = export_checkpoint(opened, model, folder, checkpoint=checkpoint, replace=replace, allow_code=allow_code)
        files = sorted(file.name for file in path.iterdir()) if path.is_dir() else [path.name]
        wrote = f"Wrote {path}. It loads as the original checkpoint does."
        return Output({"model": model, "folder": folder, "files": files}, wrote)
    loaded = load_model(opened, model, concepts_only=concepts_only)
    result = export_model(opened, loaded, folder, torch=torch, replace=replace)
    lines = [
        f"Wrote {', '.join(result.files)} to {folder}.",
        f"On embeddings:  {line(['python', unlike_an_option(folder) / 'predict.py', 'embeddings.npy'])}",
    ]
    if torch:
        lines.append(f"On inputs:      torch.export.load({str(folder / 'model.pt2')!r}).module()(batch)")
        lines.append('model.json describes the preprocessing of a batch under "torch".')
    return Output(applicable(result, model=model), *lines)
