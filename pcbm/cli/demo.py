"""`pcbm demo`: the real commands, run one after another on drawn pictures."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli import Device, Output, Seed, jsonable
from embedstore.errors import ConflictError
from embedstore.feedback import note
from pcbm.cli.pasting import line, unlike_an_option

_TRAIN, _TEST = 30, 32  # pictures of each toy
_MARKER = ".pcbm-demo"


class _Transcript:
    """Runs command lines on one store, and keeps each with what it showed."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self.view: list[RenderableType] = []

    def run(self, comment: str, *words: object) -> dict[str, Any]:
        import embedstore.cli
        import pcbm.cli

        program, *arguments = typed = [*map(str, words), "--store", str(self._store)]
        note(f"Running {line(typed)}")
        with redirect_stdout(io.StringIO()):
            app = embedstore.cli.app if program == "embedstore" else pcbm.cli.app
            output = app(arguments, standalone_mode=False)
        if not isinstance(output, Output):
            raise typer.Exit(output)  # the command has said why
        self.view += [f"# {comment}", f"$ {line(typed)}", *output.view, "", ""]
        return jsonable(output.data)


def demo(
    folder: Annotated[Path, Argument(help="Where to put the pictures and the store.")] = Path("pcbm-demo"),
    backbone: Annotated[str | None, Option(metavar="SPEC", help="Default: SigLIP, an 800 MB download.")] = None,
    seed: Seed = 0,
    device: Device = None,
) -> Output:
    """Draw toys, then ingest, train, explain and search, and find and remove a planted shortcut."""
    from pcbm.experiments import toys

    folder = unlike_an_option(folder)
    if folder.exists() and not (folder / _MARKER).exists() and any(folder.iterdir()):
        raise ConflictError(f"{folder} holds other files. Give the demo a folder of its own.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    note(f"Drawing {(_TRAIN + _TEST) * len(toys.TOYS)} toys in {folder / 'toys'}")
    toys.draw_toys(folder / "toys", _TRAIN, _TEST, seed)
    (folder / "concepts.txt").write_text("\n".join(toys.CONCEPTS) + "\n")

    shell, (toy, ground) = _Transcript(folder / "store"), toys.SHORTCUT
    loading = [*(["--backbone", backbone] if backbone else []), *(["--device", device] if device else [])]
    shell.run("Embed the pictures, once.", "embedstore", "ingest", folder / "toys", *loading)
    bank = "embedstore", "concepts", "text", folder / "concepts.txt", "--name", "parts", "--replace"
    shell.run("Turn words into concepts.", *bank, *loading)
    trained = shell.run(
        f"Train. In training every {toy} sits on {ground}; in the test split, anything can.",
        *("pcbm", "train", "--bank", "parts", "--nec", 3, "--name", "toys", "--replace"),
    )
    shell.run(f"Explain one decision: a {toy} on {toys.GROUNDS[0]}.", "pcbm", "explain", "toys", f"test/{toy}/00.png")
    search = "embedstore", "search", "--concept", "stripes", "--bank", "parts", "-k", 5, "--png", folder / "stripes.png"
    hits = shell.run("Find the top pictures of a concept.", *search)["hits"]
    suspects = shell.run("Look for shortcuts.", "pcbm", "shortcuts", "toys", "--top", 3, "--examples", 2)["suspects"]

    data = {"store": folder / "store", "model": "toys", "scores": trained["scores"], "hits": hits, "suspects": suspects}
    ending = "No shortcut was found."
    if suspects:
        label, concept = suspects[0]["class"], suspects[0]["concept"]
        edit = "pcbm", "edit", "toys", "--concept", concept, "--class", label, "--name", "toys-fixed", "--replace"
        shell.run("Edit out the first suspect.", *edit)
        score = shell.run("Score the edited model.", "pcbm", "evaluate", "toys-fixed")["score"]
        data |= {"edited": {"model": "toys-fixed", "class": label, "concept": concept, "score": score}}
        before = trained["scores"]["pcbm"]
        ending = f"Without {concept!r} for {label!r}, test accuracy goes from {before:.3f} to {score:.3f}."
    browse = line(["pcbm", "serve", "--store", folder / "store"])
    return Output(data, *shell.view, ending, f"Look around in a browser: {browse}")
