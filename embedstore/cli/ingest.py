"""`embedstore ingest`, with a flag for each field of `ReadOptions`."""

import inspect
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from embedstore.cli.options import AllowCode, Device, Mean, Precision, Resize, Size, Std, StorePath, open_store
from embedstore.cli.output import Output, table
from embedstore.errors import counted

if TYPE_CHECKING:
    from embedstore.ingest.publishing import IngestResult

_FAILURES_SHOWN, _LABELS_SHOWN = 20, 10


def _text(flag: str, metavar: str, help: str) -> Any:
    return Annotated[str | None, Option(flag, metavar=metavar, help=help)]


def _column(role: str, help: str) -> Any:
    return _text(f"--{role}-column", "NAME", help)


READ_FLAGS: dict[str, Any] = {
    "layout": _text("--layout", "NAME", "How to read the source, such as folders, manifest or coco. Default: detect."),
    "modality": Annotated[
        Literal["image", "audio"] | None, Option("--modality", help="Which kind to read, where there are both.")
    ],
    "unlabelled": Annotated[bool, Option("--unlabelled", help="Take no labels from folders or columns.")],
    "split": Annotated[
        Literal["train", "val", "test"] | None, Option("--split", help="Put every item of this source in one split.")
    ],
    "split_folders": Annotated[
        bool | None,
        Option("--split-folders/--no-split-folders", help="Whether folders such as train and test are splits."),
    ],
    "root": _text("--root", "DIR", "The folder that a manifest's paths, or ready vectors' ids, start from."),
    "manifest": _text("--manifest", "FILE", "A table with one row for each ready vector, in order."),
    "path_column": _column("path", "The column that names the files."),
    "id_column": _column("id", "The column of ids; '' for none."),
    "label_column": Annotated[
        list[str] | None,
        Option(
            "--label-column",
            metavar="NAME",
            help="The column of labels. Repeat it, or give FIRST..LAST, for several, such as one 0/1 column per label.",
        ),
    ],
    "split_column": _column("split", "The column that says train, val or test; '' for none."),
    "group_column": _column(
        "group", "The column of groups that must stay in one split, such as patients; '' for none."
    ),
    "vector_column": _column("vector", "The column or array of ready vectors."),
    "label_separator": _text("--label-separator", "TEXT", "What joins several labels in a cell. Default: |."),
    "delimiter": _text("--delimiter", "CHAR", "What separates a manifest's columns, such as ';' or tab."),
    "encoding": _text("--encoding", "NAME", "A manifest's text encoding, such as cp1250."),
    "sheet": _text("--sheet", "NAME", "The sheet of a workbook."),
    "header_line": Annotated[
        int | None, Option("--header-line", metavar="N", min=0, help="The line of the column names; 0 for none.")
    ],
    "test_fold": Annotated[
        list[int] | None,
        Option("--test-fold", metavar="N", help="A fold to test on, where there is a fold column. May be repeated."),
    ],
    "as_in_paper": Annotated[
        bool, Option("--as-in-paper", help="Use the paper's variant of COCO, HAM10000 or SIIM-ISIC.")
    ],
    "subset_seed": Annotated[
        int, Option("--subset-seed", metavar="N", min=0, help="Fixes which images the paper's SIIM-ISIC subset draws.")
    ],
    "label_names": _text(
        "--label-names", "NAMES", "Names for coded labels: 0=cat,1=dog, or cat,dog, or a file with one name a line."
    ),
    "split_names": _text("--split-names", "NAMES", "The split that each code stands for, such as 0=train,1=test."),
    "uncertain": Annotated[
        Literal["present", "absent", "skip"] | None,
        Option("--uncertain", help="How to read a label of -1 beside 0 and 1. skip leaves the item out."),
    ],
}


def ingest(
    source: Annotated[str, Argument(help="A folder, a manifest, a file of ready vectors, cifar10 or cifar100.")],
    store: StorePath = None,
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="The dataset to make or update. Default: the source's name.")
    ] = None,
    backbone: Annotated[
        str | None,
        Option(metavar="SPEC", help="Such as timm:resnet18.a1_in1k. For ready vectors, where they came from."),
    ] = None,
    checkpoint: Annotated[Path | None, Option(metavar="FILE", help="Other weights for the backbone.")] = None,
    layer: Annotated[str | None, Option(metavar="NAME", help="The layer to read. Default: the head's input.")] = None,
    classes: Annotated[Path | None, Option(metavar="FILE", help="The names of the head's outputs, in order.")] = None,
    size: Size = None,
    resize: Resize = None,
    mean: Mean = None,
    std: Std = None,
    precision: Precision = None,
    strict: Annotated[bool, Option("--strict", help="Stop at the first file that cannot be read.")] = False,
    prune: Annotated[bool, Option("--prune", help="Remove the items that the source no longer has.")] = False,
    replace: Annotated[
        bool, Option("--replace", help="Overwrite items of another source that have these ids.")
    ] = False,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Try unchanged files that failed before.")] = False,
    test_size: Annotated[
        float | None, Option(metavar="SHARE", help="The share to hold out where there is no test split. Default: 0.2.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="Fixes that split. Another value draws it again.")] = None,
    engine: Annotated[Literal["local", "ray"], Option(help="Where to decode and embed.")] = "local",
    ray_address: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Ray cluster. Default: start one here.")
    ] = None,
    ray_workers: Annotated[
        int | None, Option(metavar="N", min=1, help="Default: one a GPU, or else one a CPU.")
    ] = None,
    device: Device = None,
    allow_code: AllowCode = False,
    **read_flags: Any,
) -> Output:
    """Embed images or clips, or import ready vectors. A second run embeds only what changed."""
    from embedstore.readers import read_classes

    result = open_store(store, backbone, allow_code, device).ingest(
        source,
        dataset=dataset,
        backbone=backbone,
        checkpoint=checkpoint,
        layer=layer,
        classes=read_classes(classes) if classes else None,
        size=size,
        resize=resize,
        mean=mean,
        std=std,
        precision=precision,
        strict=strict,
        prune=prune,
        replace=replace,
        retry_failed=retry_failed,
        seed=seed,
        test_size=test_size,
        engine=engine,
        ray_address=ray_address,
        ray_workers=ray_workers,
        **{name: value for name, value in read_flags.items() if value is not None},
    )
    return Output(result, *_view(result))


def _view(result: "IngestResult") -> list[Any]:
    splits = ", ".join(f"{count:,} {split}" for split, count in result.splits.items())
    counts = {"imported": result.imported} if result.imported else {"embedded": result.embedded}
    counts["reused"] = result.reused
    others = {"renamed": result.renamed, "removed": result.removed, "failed": len(result.failed)}
    counts |= {what: count for what, count in others.items() if count}
    view: list[Any] = [
        f"{result.dataset}: {counted(result.items)} ({splits}) in {result.backbone}",
        ", ".join(f"{count:,} {what}" for what, count in counts.items()),
    ]
    if result.labels:  # so that a misread layout shows at once
        shown = [f"{label} ({count:,})" for label, count in islice(result.labels.items(), _LABELS_SHOWN)]
        others_too = f" and {len(result.labels) - len(shown):,} more" if len(result.labels) > len(shown) else ""
        view.append(f"Labels: {', '.join(shown)}{others_too}")
    if result.failed:
        view += ["", table(["Skipped", "Why"], [(one.id, one.reason) for one in result.failed[:_FAILURES_SHOWN]])]
    if len(result.failed) > _FAILURES_SHOWN:
        view.append(f"and {len(result.failed) - _FAILURES_SHOWN:,} more; --json lists them all.")
    return view


_own = inspect.signature(ingest)
ingest.__signature__ = _own.replace(  # type: ignore[attr-defined]
    parameters=[
        *list(_own.parameters.values())[:-1],
        *(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
            for name, flag in READ_FLAGS.items()
        ),
    ]
)
