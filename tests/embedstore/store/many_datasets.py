"""Runs every command of both programs on a store of many datasets. Set PCBM_TEST_DATASETS=300 for a long run."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import typer.main

import embedstore.cli
import pcbm.cli
from embedstore import Item, Source, Store
from embedstore.io.tokens import own_server
from embedstore.storage.database import Database
from tests.helpers import COLOURS, run, write_colour_folder

COUNT = int(os.environ.get("PCBM_TEST_DATASETS", "3"))
EACH = 4  # items in a dataset
TINY = "hf:test/tiny"
APPS = {"embedstore": embedstore.cli.app, "pcbm": pcbm.cli.app}
ON_ITS_OWN_STORE = {"pcbm demo"}
NETWORK = """
import numpy, torch
def pixels(image):
    return torch.tensor(numpy.array(image.resize((16, 16)))).permute(2, 0, 1) / 255
def make():
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 8, 8, 8), torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()
    return torch.nn.Sequential(*layers), pixels
"""
REPRODUCTION = """
seeds = 1
[backbones]
tiny = { spec = "hf:test/tiny" }
[datasets]
main = { path = "main", backbone = "tiny" }
[banks]
hues = { kind = "text", words = ["firebrick", "lime", "mediumblue"] }
[experiments.scores]
kind = "train"
dataset = "main"
banks = ["hues"]
ours = { nec = 2 }
cases = [{ name = "Colours" }]
[exhibits]
table = { view = "scores", experiment = "scores", title = "Scores" }
"""


def every_command(command, name):
    children = getattr(command, "commands", {})
    return {found for word, child in children.items() for found in every_command(child, f"{name} {word}")} or {name}


class Shell:
    """Runs command lines on one store, and knows which commands it has not run."""

    def __init__(self, path):
        self.path = path
        self.left = {one for name, app in APPS.items() for one in every_command(typer.main.get_command(app), name)}

    def __call__(self, line, **options):
        program, *words = self._words(line)
        result = run(APPS[program], *words, "--json", "--debug", catch_exceptions=False, **options)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def serve(self, program, *routes):
        """The answers of a real server process to these routes."""
        command = [sys.executable, "-c", f"from {program}.cli import app; app()"]
        with subprocess.Popen(
            [*command, *self._words(f"{program} serve --port 0")[1:]], stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
                with httpx.Client(
                    base_url=url,
                    headers={"authorization": f"Bearer {own_server(url)[1]}"},
                    trust_env=False,
                    timeout=600,
                ) as http:
                    answers = [http.get(route).raise_for_status().json() for route in routes]
                server.send_signal(signal.SIGINT)
                assert server.wait(60) == 0
            finally:
                server.kill()
        return answers

    def _words(self, line):
        self.left -= {command for command in self.left if f"{line} ".startswith(f"{command} ")}
        return [*line.split(), "--store", self.path]


def exercise(path, count):
    """Call it in an empty folder."""
    store, shell, names = Store(path), Shell(path), [f"set{number:03}" for number in range(count)]
    for number, name in enumerate(names):
        store.ingest(write_colour_folder(Path(name), ["red", "blue"], EACH // 2, number), backbone=TINY)
    assert sum(name.startswith(("items-", "files-")) for name in Database(path).names()) == 2 * count
    _datasets(shell, names)
    _upkeep(shell, names)
    _concepts(shell, store)
    _models(shell)
    _audits(shell, store)
    _experiments(shell, store)
    for program in APPS:
        info, items = shell.serve(program, "/v1/info", f"/v1/items?dataset={names[-1]}")
        assert {one["name"] for one in info["datasets"]} >= set(names[1:]) and len(items["items"]) == EACH
    assert shell("embedstore verify")["ok"]
    assert shell.left == ON_ITS_OWN_STORE


def _datasets(shell, names):
    last = f"--dataset {names[-1]}"
    assert [one["name"] for one in shell("embedstore info")["datasets"]] == names
    assert shell(f"embedstore ingest {names[-1]}")["embedded"] == 0
    assert shell("embedstore doctor")["store"]["format"] == shell("pcbm doctor")["store"]["format"] == 3
    shell(f"embedstore concepts text --word red --word blue --name colours {last}")
    assert shell(f"embedstore search --concept red -k 1 {last}")["hits"][0]["labels"] == ["red"]
    assert shell(f"embedstore similar --like blue/000.png {last}")["hits"][0]["concept"] == "blue"
    assert shell(f"embedstore export out.npz {last}")["items"] == EACH
    assert shell(f"embedstore relabel red/000.png --label blue {last}")["number"] == 1


def _upkeep(shell, names):
    path, count = shell.path, len(names)
    checked = shell("embedstore verify --repair")
    assert (checked["ok"], checked["vectors"], checked["repaired"]) == (True, EACH * count, [])

    removed = Store(path).embeddings(names[0]).vectors[0].tobytes()
    shell(f"embedstore remove {names[0]}")
    shell("embedstore compact --now --unused")
    assert shell("embedstore verify")["vectors"] == EACH * (count - 1)
    fresh = Store(path)
    assert [len(fresh.embeddings(name)) for name in names[1:]] == [EACH] * (count - 1)
    if "://" in path:
        return
    files = list(Path(path).glob("vectors-*/data/*"))
    assert not any(removed in file.read_bytes() for file in files)

    before = fresh.embeddings(names[-1]).vectors
    (file,) = [file for file in files if before[0].tobytes() in file.read_bytes()]
    file.write_bytes(file.read_bytes().replace(before[0].tobytes(), bytes(before[0].nbytes)))
    assert run(embedstore.cli.app, "verify", "--store", path).exit_code == 1
    assert shell("embedstore verify --repair")["embedded"] == 1
    np.testing.assert_array_equal(Store(path).embeddings(names[-1]).vectors, before)


def _concepts(shell, store):
    def built(line):
        return shell(f"embedstore concepts {line}")["concepts"]

    write_colour_folder(Path("main"), each=100, seed=1000)
    assert shell(f"embedstore ingest main --backbone {TINY}")["items"] == 300
    shell("embedstore index --dataset main")
    assert store.artifacts.names("index")
    Path("triples.tsv").write_text("HasProperty\tred\twarm\n")
    assert built("text --word firebrick --word lime --word mediumblue --name words") == [
        "firebrick",
        "lime",
        "mediumblue",
    ]
    assert built("cav --dataset main --name cavs") == sorted(COLOURS)
    assert built("conceptnet --source triples.tsv --dataset main") == ["warm"]
    assert "subway" in built("ontology urbansound --dataset main")
    assert len(built("random --size 5 --dataset main --name noise")) == 5
    assert len(built("merge words cavs --name both")) == 6
    assert "lime" not in built("filter both --drop lime --dataset main")
    yes, no = (store.items("main", split="train", label=label)[0].id for label in ("blue", "red"))
    assert "mediumblue" in built(f"correct mediumblue --bank words --yes {yes} --no {no} --dataset main --name own")
    shell("embedstore concepts export words words.npz")
    assert built("import words.npz --name again") == built("show words")
    assert "firebrick" in str(shell("embedstore concepts find fireb"))


def _models(shell):
    assert shell("pcbm train --dataset main --bank words --nec 2 --name first")["scores"]["pcbm"] == 1
    assert shell("pcbm evaluate first")["score"] == 1
    assert "firebrick" in str(shell("pcbm explain first red/000.png"))
    assert "red" in str(shell("pcbm predict first main/red/000.png"))
    assert shell("pcbm gap --bank cavs --dataset main --no-cards")["banks"]
    assert shell("pcbm sweep first --steps 2 --seeds 1")
    assert shell("pcbm suggest first --bank noise")
    assert shell("pcbm shortcuts first --tries 1 --split test")
    shell("pcbm edit first --concept firebrick --name second")
    assert shell("pcbm name first firebrick")["hits"][0]["labels"] == ["red"]
    shell("pcbm report second --quick --out report.html")
    shell("pcbm export second exported")
    assert Path("report.html").is_file() and Path("exported/model.json").is_file()


def _audits(shell, store):
    ids = [item.id for item in store.items("main")]
    Path("all-red.csv").write_text("id,prediction\n" + "".join(f"{id},red\n" for id in ids))
    Path("rules.toml").write_text("min_accuracy = 0.9\n")
    assert shell(f"pcbm audit --model first --describer {TINY} --name checked")["audit"] == "checked"
    assert "tried" in shell("pcbm repair checked --name repaired")
    write_colour_folder(Path("pool"), each=4, seed=2000)
    assert len(shell("pcbm collect checked --from pool -k 3")["items"]) == 3
    assert shell("pcbm compare all-red.csv first --dataset main --no-concepts --trained-on none")["better"]
    assert shell("pcbm check rules.toml first")["ok"]


def _experiments(shell, store):
    Path("answers.csv").write_text("participant,class,concepts,seconds\nscript 2,red,firebrick,3\n")
    shell("pcbm study ask first --participant script --scripted --class red", input="1\n")
    shell("pcbm study import answers.csv --model first")
    assert shell("pcbm study results first")["participants"] == 1

    Path("own.toml").write_text(REPRODUCTION)
    shell("pcbm reproduce own.toml --out results")
    assert "Colours" in "".join(file.read_text() for file in Path("results").glob("*.md"))

    main = store.embeddings("main")
    in_snow = np.arange(len(main)) % 3 == 0
    scenes = [
        Item(id, None, (*labels, *["snow"] * int(snow)), split, vector=vector + snow)
        for id, labels, split, vector, snow in zip(
            main.ids, main.labels, main.splits, main.vectors, in_snow, strict=True
        )
    ]
    store.ingest(Source("scenes", None, scenes, ready_vectors=True, space=main.space))
    shell("embedstore concepts text --word snow --word lime --word mediumblue --name snowy")
    scenario = "red(snow) --dataset scenes --each 15 --bank snowy"
    assert shell(f"pcbm scenario build {scenario}")["train"] == dict.fromkeys(COLOURS, 15)
    assert shell(f"pcbm scenario table {scenario} --seeds 1 --method prune")["runs"]

    Path("network.py").write_text(NETWORK)
    own = "--dataset main --backbone py:network.py:make --allow-code"
    shell(f"embedstore ingest main {own}")
    assert shell(f"embedstore concepts map {own} --joint {TINY} --sample 50")["route"] == "aligned"
    shell(f"embedstore concepts cav {own} --name seen")
    shell(f"pcbm saliency red/000.png {own} --bank seen --concept red --method gradient --out map.png")
    assert Path("map.png").is_file()
