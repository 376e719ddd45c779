"""`pcbm demo`: the real commands, run one after another on drawn pictures."""

import gc
import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli import Device, Output, Seed, jsonable
from embedstore.errors import ConflictError
from embedstore.feedback import note
from pcbm.cli.pasting import line, unlike_an_option

_DRAWN = {"train": 30, "val": 20, "test": 20}  # pictures of each toy
_AUDITED = {"train": 24, "val": 48, "test": 32}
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
        gc.collect()  # the command's models, which its store holds in cycles
        if not isinstance(output, Output):
            raise typer.Exit(output)  # the command has said why
        self.view += [f"# {comment}", f"$ {line(typed)}", *output.view, "", ""]
        return jsonable(output.data)


def demo(
    folder: Annotated[Path, Argument(help="Where to put the pictures and the store.")] = Path("pcbm-demo"),
    backbone: Annotated[
        str | None, Option(metavar="SPEC", help="The joint model. Default: SigLIP, or CLIP for an audit.")
    ] = None,
    route: Annotated[
        Literal["concepts", "audit"],
        Option(help="audit: find and repair a checkpoint's shortcut. concepts: train and edit a concept bottleneck."),
    ] = "concepts",
    seed: Seed = 0,
    device: Device = None,
) -> Output:
    """Draw toys with a planted shortcut, then find it and remove it with the real commands."""
    folder = unlike_an_option(folder)
    if folder.exists() and not (folder / _MARKER).exists() and any(folder.iterdir()):
        raise ConflictError(f"{folder} holds other files. Give the demo a folder of its own.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    return (_audit_route if route == "audit" else _concepts_route)(folder, backbone, seed, device)


def _audit_route(folder: Path, describer: str | None, seed: int, device: str | None) -> Output:
    from embedstore import Store
    from pcbm import demo as toys

    note(f"Drawing {sum(_AUDITED.values()) * len(toys.HOMES)} toys in {folder / 'pictures'}")
    toys.draw_at_home(folder / "pictures", _AUDITED, seed)
    note("Training a ResNet-18's last layer on them, to stand in for your own model.")
    checkpoint, classes = toys.train_classifier(Store(folder / "store", device=device), folder)

    shell, page = _Transcript(folder / "store"), folder / "audit.html"
    homes = " and ".join(f"every {toy} sat on {ground}" for toy, ground in toys.HOMES.items())
    subject = "--backbone", toys.BACKBONE, "--checkpoint", checkpoint, "--classes", classes
    loading = [*(["--describer", describer] if describer else []), *(["--device", device] if device else [])]
    audit = shell.run(
        f"In training {homes}. The audit is not told.",
        *("pcbm", "audit", folder / "pictures", *subject, *loading, "--name", "toys", "--replace", "--out", page),
    )
    repair = "pcbm", "repair", "toys", "--name", "toys-repaired", "--replace", "--out", folder / "repaired"
    repaired = shell.run("Repair the checkpoint.", *repair)
    data = {"store": folder / "store", "page": page, "audit": audit, "repair": repaired}
    return Output(data, *shell.view, f"Open the audit's page: {page.resolve().as_uri()}")


def _concepts_route(folder: Path, backbone: str | None, seed: int, device: str | None) -> Output:
    from embedstore.backbones import default_backbone
    from pcbm import demo as toys

    note(f"Drawing {sum(_DRAWN.values()) * len(toys.TOYS)} toys in {folder / 'toys'}")
    toys.draw_toys(folder / "toys", _DRAWN, seed)
    (folder / "concepts.txt").write_text("\n".join(toys.CONCEPTS) + "\n")

    shell, (toy, ground) = _Transcript(folder / "store"), toys.SHORTCUT
    # Named, since the other route may have left its own backbone in this store.
    loading = ["--backbone", backbone or default_backbone("image"), *(["--device", device] if device else [])]
    shell.run("Embed the pictures, once.", "embedstore", "ingest", folder / "toys", *loading)
    bank = "embedstore", "concepts", "text", folder / "concepts.txt", "--name", "parts", "--replace"
    shell.run("Turn words into concepts.", *bank, *loading)
    trained = shell.run(
        f"Train. In training every {toy} sits on {ground}; elsewhere, anything can.",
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
