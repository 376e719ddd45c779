"""The results folder: each exhibit as Markdown, CSV and pictures, and all of them as one page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from embedstore.io import Sheet
from pcbm.pages.files import write
from pcbm.pages.rendering import data_uri, render_page
from pcbm.paper.reproduce.config import Config
from pcbm.paper.reproduce.figures import Picture
from pcbm.paper.reproduce.grids import Cell, Grid
from pcbm.paper.reproduce.runs import Outcome
from pcbm.paper.reproduce.schema import Exhibit

_MARKUP = re.compile(r"[\\`*_\[\]<|&#!~$]")
_STATISTICS = ("mean", "spread", "count", "published mean", "published spread")


@dataclass
class Section:
    """An exhibit with what there is to show for it. A figure's grid goes only into its CSV file."""

    name: str
    exhibit: Exhibit
    grids: list[Grid] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def tables(self) -> list[Grid]:
        return [] if self.pictures else self.grids


def write_results(config: Config, sections: Sequence[Section], seeds: int, folder: Path) -> Path:
    """Returns the page."""
    document = config.document
    whole = [f"# {_escaped(document.title)}", _escaped(document.summary), f"Seeds: {seeds}."]
    whole.append("\n".join(f"- {_escaped(difference)}" for difference in config.differences))
    for section in sections:
        _remove_earlier(section.name, folder)
        for number, picture in enumerate(section.pictures, 1):
            write(folder / f"{section.name}.{number}.png", picture.png)
        if section.grids:
            _sheet(section.grids).save(folder / f"{section.name}.csv")
        whole.append("\n\n".join(_markdown(section)))
        write(folder / f"{section.name}.md", f"{whole[-1]}\n".encode())
    write(folder / "README.md", ("\n\n".join(filter(None, whole)) + "\n").encode())
    page = render_page(
        "pcbm.paper.reproduce", "reproduction.html", config=config, sections=sections, seeds=seeds, data_uri=data_uri
    )
    return write(folder / "index.html", page)


def write_questions(outcomes: Sequence[Outcome], folder: Path) -> None:
    """What to ask people, for those who collect answers with a survey tool."""
    asked = {one.result["question"]["model"]: one for one in outcomes if "question" in one.result}
    rows = [
        (one.job.scenario, one.job.recipe, model, question["class"], "|".join(question["offered"]))
        for model, one in asked.items()
        for question in [one.result["question"]]
    ]
    if rows:
        Sheet(("scenario", "recipe", "model", "class", "offered"), rows).save(folder / "study.questions.csv")


def _remove_earlier(name: str, folder: Path) -> None:
    """Results of an earlier set-up must not stay beside the new ones."""
    for file in folder.glob(f"{name}.*"):
        if re.fullmatch(r"\.csv|\.\d+\.png", file.name.removeprefix(name)):
            file.unlink()


def _sheet(grids: list[Grid]) -> Sheet:
    """A line for each cell. The grids of one exhibit have the same headers."""
    rows = [
        (grid.caption, *labels, column, cell.mean, cell.spread, cell.count, *[*cell.published, None, None][:2])
        for grid in grids
        for labels, cells in grid.rows.items()
        for column, cell in cells.items()
    ]
    return Sheet(("table", *map(str.lower, grids[0].headers), "column", *_STATISTICS), rows)


def _markdown(section: Section) -> Iterator[str]:
    yield f"## {_escaped(section.exhibit.title)}"
    if section.exhibit.caption:
        yield _escaped(section.exhibit.caption)
    for number, picture in enumerate(section.pictures, 1):
        yield _escaped(picture.caption)
        yield f"![]({section.name}.{number}.png)"
    for grid in section.tables:
        lines = [
            [*map(_escaped, (*grid.headers, *grid.columns))],
            ["---"] * len(grid.headers) + ["--:"] * len(grid.columns),
        ]
        lines += [[*map(_escaped, labels), *map(_cell, cells)] for labels, cells in grid.lines()]
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
        yield _escaped(grid.caption)
    yield from (f"> {_escaped(note)}" for note in section.notes)


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return "–"
    return f"{cell} (published {cell.published_text})" if cell.published else str(cell)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
