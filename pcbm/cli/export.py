"""`pcbm export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from embedstore.cli import AllowCode, Output, open_store
from pcbm.cli.options import ConceptsOnly, FromStore, Model
from pcbm.cli.pasting import line, unlike_an_option
from pcbm.cli.views import applicable


def export(
    model: Model,
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write into.")],
    store: FromStore = None,
    torch: Annotated[bool, Option("--torch", help="Also write backbone and model as one torch module.")] = False,
    concepts_only: ConceptsOnly = False,
    replace: Annotated[bool, Option("--replace", help="Overwrite an earlier export in that folder.")] = False,
    allow_code: AllowCode = False,
) -> Output:
    """Write a standalone model that predicts with NumPy alone."""
    from pcbm.stored.models import load_model
    from pcbm.workflows.export import export_model

    opened = open_store(store, allow_code=allow_code, device="cpu")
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
