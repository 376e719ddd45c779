"""`pcbm audit`."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option

from embedstore.cli import READ_FLAGS, AllowCode, Device, Output, open_store
from embedstore.errors import counted
from pcbm.audit.options import AuditOptions
from pcbm.cli.options import FromStore, flags
from pcbm.cli.pasting import command
from pcbm.core.options import part

if TYPE_CHECKING:
    from pcbm.audit.findings import Finding
    from pcbm.audit.result import Audit

_CONFIRMED_SHOWN, _OTHERS_SHOWN = 12, 3


def _unlisted(name: str) -> Any:
    """A reading flag of `embedstore ingest`, left out of this command's help."""
    kind, option = get_args(READ_FLAGS[name])
    option = copy.copy(option)
    option.hidden = True
    return Annotated[kind, option]


@flags(AuditOptions, **{name: _unlisted(name) for name in READ_FLAGS if name != "split"})
def audit(
    source: Annotated[str | None, Argument(help="A folder or manifest of labelled items, to ingest first.")] = None,
    *,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="The page. Default: NAME.html.")] = None,
    store: FromStore = None,
    device: Device = None,
    allow_code: AllowCode = False,
    **given: Any,
) -> Output:
    """Find where a classifier fails, and write a page that says it in words and pictures.

    SOURCE is read as by `embedstore ingest`, and the same reading flags apply, such as --label-column.
    """
    from pcbm.audit.page import audit_page
    from pcbm.audit.workflow import audit_model
    from pcbm.pages.files import check_destination, default_path, write
    from pcbm.pages.names import isolated

    if out is not None:
        check_destination(out)
    allow_code = allow_code or given.get("describer", "").startswith("py:")
    opened, options = open_store(store, given.get("backbone"), allow_code, device), part(AuditOptions, given)
    reading = {flag: value for flag, value in given.items() if flag not in options}
    result = audit_model(opened, source, read_options=reading, **options)

    def on_the_page(finding: "Finding") -> str:
        return command("repair", str(result.name), options={"--finding": str(finding.number)}, store=None)

    out = out or default_path(result.name or "audit", ".html", "audit")
    write(out, audit_page(opened, result, on_the_page))
    ending = [f"Pictures and detail: {out}"]
    if result.repairable:
        ending.append(f"Repair it: {command('repair', str(result.name), store=store)}")
    return Output(result.to_dict() | {"page": out}, *map(isolated, _view(result)), "", *ending)


def _view(result: "Audit") -> Iterator[str]:
    scores = ", ".join(f"{one['accuracy']:.1%} of {one['items']:,} {split}" for split, one in result.scores.items())
    yield f"{result.subject} is right on {scores} items."
    yield result.headline
    for finding in result.confirmed[:_CONFIRMED_SHOWN]:
        yield ""
        yield f"{finding.number}. {finding.sentence} ({finding.size})"
        yield from (f"   {remark}" for remark in finding.remarks)
        if finding.reverse is not None:
            yield f"   The other way round, {finding.reverse.sentence} ({finding.reverse.size})"
    if len(result.confirmed) > _CONFIRMED_SHOWN:
        yield f"The page has {len(result.confirmed) - _CONFIRMED_SHOWN} more."
    leads = result.findings[len(result.confirmed) :][:_OTHERS_SHOWN]
    for title, lines in (
        ("Not confirmed, and so possibly chance:", [f"{one.number}. {one.sentence} ({one.size})" for one in leads]),
        ("Too few counterexamples to tell:", [gap.sentence for gap in result.gaps[:_OTHERS_SHOWN]]),
    ):
        yield from ["", title, *lines] if lines else ()
    yield ""
    if result.mistakes and result.mistakes.wrong:
        yield result.mistakes.sentence
    doubtful = counted(len(result.likely_wrong_labels), "likely wrong label")
    yield f"It also found {doubtful} and {counted(len(result.duplicates), 'duplicate')} across splits."
    yield from result.notes
