"""The flag for each field of `ReadOptions`."""

from typing import Annotated, Any, Literal

from typer import Option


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
