"""`pcbm check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from embedstore.cli import AllowCode, Dataset, Output, open_store, table
from pcbm.cli import subject_options as subject
from pcbm.cli.options import FromStore

_RULE_FAILED = 3  # 1 is an error and 2 a wrong command line, which a CI job may want to tell apart


def check(
    rules: Annotated[Path, Argument(metavar="RULES.toml", help="Floors and a baseline. docs/audit.md lists the keys.")],
    stored: Annotated[str | None, Argument(metavar="[MODEL]", help="Subject: a stored model.")] = None,
    model: subject.Model = None,
    backbone: subject.Backbone = None,
    checkpoint: subject.Checkpoint = None,
    classes: subject.Classes = None,
    predictions: subject.Predictions = None,
    prediction_column: subject.PredictionColumn = None,
    store: FromStore = None,
    dataset: Dataset = None,
    allow_code: AllowCode = False,
) -> Output:
    """Hold a model to floors for its score and its worst slice, and to a baseline. Exits 3 when a rule fails."""
    from pcbm.scoring.check import check

    options = subject.options(model or stored, backbone, checkpoint, classes, predictions, prediction_column)
    result = check(open_store(store, backbone, allow_code), rules, dataset=dataset, **options)
    rows = [("ok" if one.ok else "FAILED", one.rule, one.value, one.limit, one.detail) for one in result.rules]
    failed = sum(not one.ok for one in result.rules)
    return Output(
        result,
        f"{result.subject} on {result.items:,} items of {result.dataset!r} (split: {result.split})",
        table(["", "rule", "value", "limit", ""], rows),
        f"{failed} of {len(rows)} rules failed." if failed else "All the rules hold.",
        exit_code=_RULE_FAILED if failed else 0,
    )
