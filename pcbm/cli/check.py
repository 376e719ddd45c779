"""`pcbm check`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument

from embedstore.cli import AllowCode, Output, open_store, table
from pcbm.cli.options import FromStore, flags
from pcbm.scoring.options import CheckOptions

_RULE_FAILED = 3  # 1 is an error and 2 a wrong command line, which a CI job may want to tell apart


@flags(CheckOptions)
def check(
    rules: Annotated[Path, Argument(metavar="RULES.toml", help="Floors and a baseline. docs/scoring.md has the keys.")],
    stored: Annotated[str | None, Argument(metavar="[MODEL]", help="A stored model.")] = None,
    store: FromStore = None,
    *,
    allow_code: AllowCode = False,
    **options: Unpack[CheckOptions],
) -> Output:
    """Hold a model to floors for its score and its worst slice, and to a baseline. Exits 3 when a rule fails."""
    from pcbm.scoring.check import check

    options.setdefault("model", stored)
    result = check(open_store(store, options.get("backbone"), allow_code), rules, **options)
    rows = [("ok" if one.ok else "FAILED", one.rule, one.value, one.limit, one.detail) for one in result.rules]
    failed = sum(not one.ok for one in result.rules)
    return Output(
        result,
        f"{result.subject} on {result.items:,} items of {result.dataset!r} (split: {result.split})",
        table(["", "rule", "value", "limit", ""], rows),
        f"{failed} of {len(rows)} rules failed." if failed else "All the rules hold.",
        exit_code=_RULE_FAILED if failed else 0,
    )
