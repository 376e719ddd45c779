"""`pcbm audit`."""

import copy
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option

from embedstore.cli import READ_FLAGS, AllowCode, Dataset, Device, Name, Output, Replace, Seed, open_store
from embedstore.errors import counted
from pcbm.cli.options import FromStore, flags
from pcbm.cli.pasting import command
from pcbm.core.options import part
from pcbm.subjects.options import SubjectOptions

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


@flags(SubjectOptions, **{name: _unlisted(name) for name in READ_FLAGS if name != "split"})
def audit(
    source: Annotated[str | None, Argument(help="A folder or manifest of labelled items, to ingest first.")] = None,
    *,
    store: FromStore = None,
    dataset: Dataset = None,
    split: Annotated[
        str | None, Option("--split", metavar="SPLIT", help="train, val, test or all. Default: train and val.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option("--by", metavar="COLUMN", help="More slices to check, such as age:4. Metadata is always checked."),
    ] = None,
    words: Annotated[Path | None, Option(metavar="FILE", help="More words to try, one a line.")] = None,
    describer: Annotated[
        str | None,
        Option(metavar="SPEC", help="The model that puts words to items. Default: one in the store, or CLIP ViT-B/32."),
    ] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Items to describe. Default: 1,000 or more.")] = None,
    name: Name = None,
    replace: Replace = False,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="The page. Default: NAME.html.")] = None,
    seed: Seed = 0,
    device: Device = None,
    allow_code: AllowCode = False,
    **given: Any,
) -> Output:
    """Find where a classifier fails, and write a page that says it in words and pictures.

    SOURCE is read as by `embedstore ingest`, and the same reading flags apply, such as --label-column.
    """
    from pcbm.audit.page import audit_page
    from pcbm.audit.workflow import audit_model
    from pcbm.pages.files import check_destination, write

    if out is not None:
        check_destination(out)
    opened = open_store(store, given.get("backbone"), allow_code or (describer or "").startswith("py:"), device)
    result = audit_model(
        opened,
        source,
        dataset=dataset,
        split=split,
        by=by or (),
        words=words or (),
        describer=describer,
        sample=sample,
        name=name,
        replace=replace,
        seed=seed,
        read_options={flag: value for flag, value in given.items() if flag in READ_FLAGS},
        **part(SubjectOptions, given),
    )

    def repair_command(finding: "Finding | None" = None) -> str:
        return command(
            "repair", str(result.name), options={"--finding": str(finding.number) if finding else None}, store=store
        )

    out = out or Path(re.sub(r"[^\w.+-]", "_", result.name or "audit") + ".html")
    write(out, audit_page(opened, result, repair_command))
    ending = [f"Pictures and detail: {out}", *([f"Repair it: {repair_command()}"] if result.repairable else [])]
    return Output(result.to_dict() | {"page": out}, *_view(result), "", *ending)


def _view(result: "Audit") -> Iterator[str]:
    scores = ", ".join(f"{one['accuracy']:.1%} of {one['items']:,} {split}" for split, one in result.scores.items())
    yield f"{result.subject} is right on {scores} items."
    yield result.headline
    for finding in result.confirmed[:_CONFIRMED_SHOWN]:
        yield ""
        yield f"{finding.number}. {finding.sentence} ({finding.size})"
        yield from (f"   {remark}" for remark in finding.remarks)
    if len(result.confirmed) > _CONFIRMED_SHOWN:
        yield f"The page has {len(result.confirmed) - _CONFIRMED_SHOWN} more."
    leads = result.findings[len(result.confirmed) :][:_OTHERS_SHOWN]
    for title, lines in (
        ("Not confirmed, and so possibly chance:", [f"{one.number}. {one.sentence} ({one.size})" for one in leads]),
        ("Too few counterexamples to tell:", [gap.sentence for gap in result.gaps[:_OTHERS_SHOWN]]),
    ):
        yield from ["", title, *lines] if lines else ()
    yield ""
    doubtful = counted(len(result.likely_wrong_labels), "likely wrong label")
    yield f"It also found {doubtful} and {counted(len(result.duplicates), 'duplicate')} across splits."
    yield from result.notes
