"""`pcbm predict`."""

from typing import Annotated

from typer import Argument

from embedstore.cli import AllowCode, Device, Output, open_store, table
from embedstore.feedback import warn
from pcbm.cli.options import ConceptsOnly, FromStore, Model
from pcbm.cli.views import applicable


def predict(
    model: Model,
    source: Annotated[str, Argument(metavar="SOURCE", help="A file, a folder, a manifest or ready vectors.")],
    store: FromStore = None,
    concepts_only: ConceptsOnly = False,
    allow_code: AllowCode = False,
    device: Device = None,
) -> Output:
    """Label new files. They are not added to the store."""
    from pcbm.scoring.predict import predict
    from pcbm.subjects.opening import subject_for_new_items

    opened = open_store(store, allow_code=allow_code, device=device)
    subject = subject_for_new_items(opened, model)
    result = predict(opened, subject.concepts_only() if concepts_only else subject, source)
    for failure in result.failed:
        warn(f"Skipped {failure.id}: {failure.reason}")
    rows = [
        (
            found.id,
            ", ".join(f"{label} ({found.probabilities[label]:.2f})" for label in found.labels) or "-",
            ", ".join(found.because) if found.labels else "",
        )
        for found in result.predictions
    ]
    return Output(applicable(result, model=model), table(["item", "label (probability)", "because of"], rows))
