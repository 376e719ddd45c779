"""`pcbm report`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Unpack

from rich.filesize import decimal
from typer import Option

from embedstore.cli import Output, open_store
from pcbm.cli.editing import edit_command
from pcbm.cli.options import FromStore, OnlyModel, check_outputs, flags
from pcbm.reporting.options import ReportOptions


@flags(ReportOptions)
def report(
    model: OnlyModel = None,
    store: FromStore = None,
    *,
    out: Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="Default: MODEL.html.")] = None,
    assets: Annotated[Path | None, Option(metavar="DIR", help="Also write the plots (PNG, SVG) and CSVs.")] = None,
    **options: Unpack[ReportOptions],
) -> Output:
    """Write one HTML file that works offline: scores, what each class relies on, shortcuts and the worst slices."""
    from pcbm.pages.files import default_path, write
    from pcbm.reporting.page import check_assets, report_page, write_assets
    from pcbm.reporting.workflow import report
    from pcbm.subjects.models import model_name

    opened = open_store(store)
    model = model_name(opened, model)
    out = out or default_path(model, ".html", "report")
    check_outputs(None, out)
    if assets:
        check_assets(assets)
    result = report(opened, model, **options)
    size = write(out, report_page(result, partial(edit_command, model, None))).stat().st_size
    files = write_assets(result, assets) if assets else []
    verdicts = Counter(card.verdict for card in result.cards)
    view = [f"Wrote {out} ({decimal(size)}). It needs no other file and no network."]
    view += [f"Wrote {len(files)} plots and tables to {assets}."] if files else []
    view += [f"It leaves out {', '.join(result.skipped)}. --full adds them."] if result.skipped else []
    data = {"model": model, "report": out, "files": files, "verdicts": verdicts, "notes": result.notes}
    return Output(data | {"skipped": result.skipped}, *view)
