"""The other jobs, and what the workbench's screens ask the server for, on few items and on many. In CPU time.

The items are drawn from a Gaussian for each animal and style of PACS, in the space of CLIP ViT-B/32, which is loaded
first. They have 30 metadata columns and no files. A fifth are val items, and a fifth test items.
"""

import csv
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from fastapi.testclient import TestClient

import pcbm
from benchmarks._heads import save_head
from benchmarks._synthetic import Gaussians, item_id
from benchmarks.harness import Result, Settings
from benchmarks.large import cpu_seconds, noisy_metadata
from benchmarks.suite import CLIP, fit_head, pool
from embedstore import Item, Source, Store
from pcbm.scoring.check import Rules
from pcbm.server.app import create_app

SPLITS = ("train", "train", "train", "val", "test")
Steps = dict[str, Callable[[], object]]


def drawn_store(settings: Settings, count: int) -> Store:
    """With two heads. "old" has seen no sketch, and "new" has."""
    with (settings.data / "suite/pacs.csv").open() as file:
        rows, known = list(csv.DictReader(file)), pool(settings.data / "suite/pacs-clip-b32.npz")
    kinds = np.array([f"{row['label']} {row['domain']}" for row in rows])
    gaussians, generator = Gaussians.of(np.array([known[row["id"]] for row in rows]), kinds), np.random.default_rng(0)

    def items() -> Iterator[Item]:
        drawn = (pair for block in gaussians.blocks(count) for pair in zip(*block, strict=True))
        for row, (vector, number) in enumerate(drawn):
            label, style = gaussians.classes[number].split()
            metadata = noisy_metadata(generator, style == "sketch")
            yield Item(item_id(row), None, (label,), SPLITS[row % 5], None, metadata, vector=vector)

    store = Store(settings.scratch / str(count))
    store.ingest(Source("items", None, items(), "image", count, "vectors", ready_vectors=True), backbone=CLIP)
    train = store.embeddings(split="train")
    labels = np.array([one[0] for one in train.labels[:600]])
    usual = np.array([item.metadata["column 0"] == "usual" for item in store.items(ids=train.ids[:600].tolist())])
    for name, rows in (("old", usual), ("new", ...)):
        save_head(store, fit_head(train.vectors[:600][rows], labels[rows]), train, name)
    return store


def jobs(store: Store) -> Steps:
    data = store.embeddings()
    classes, labels = np.unique([one[0] for one in data.labels], return_inverse=True)
    layer, head = torch.nn.Linear(data.space.dim, len(classes)), store.artifacts.load("model", "old").arrays
    layer.load_state_dict({"weight": torch.tensor(head["head.weights"]), "bias": torch.tensor(head["head.bias"])})
    held = torch.utils.data.TensorDataset(torch.tensor(data.vectors).view(-1, 1, 16, 32), torch.tensor(labels))
    module = torch.nn.Sequential(torch.nn.Flatten(), layer)  # so cheap that only our own work counts
    rules = Rules(min_score=0.5, min_worst_slice=0.1, baseline="old")
    return {
        "Reading the vectors": store.embeddings,
        "Reading the items": store.items,
        "`compare`": partial(pcbm.compare, store, "old", "new"),
        "`check`": partial(pcbm.check, store, rules, model="new"),
        "`train`": partial(pcbm.train, store, name="concepts"),
        "`audit`": partial(pcbm.audit_model, store, model="old", name="audit"),
        "`diagnose`": partial(
            pcbm.diagnose, module, held, classes=list(classes), sample=50, store=f"{store.path}-held"
        ),
    }


def screens(http: TestClient) -> Steps:
    def get(path: str, **query: Any) -> Any:
        return http.get(f"/v1/{path}", params=query).raise_for_status().json()

    def post(path: str, **body: Any) -> Any:
        answer = http.post(f"/v1/{path}", json=body).raise_for_status().json()
        while answer.get("state") in ("queued", "running"):
            answer = get(f"jobs/{answer['id']}", wait=30)
        assert answer.get("state", "done") == "done", answer["error"]
        return answer

    def concept() -> str:
        return next(iter(get("model", model="concepts")["weights"]["dog"]))

    old, model, items = {"dataset": "items", "model": "old"}, {"model": "concepts"}, {"dataset": "items"}
    return {
        "The overview": lambda: [get(path) for path in ("info", "datasets", "models", "audits", "banks")],
        "A page of items": lambda: [get("items", limit=60, **items), get("columns", **items)],
        "A search": lambda: post("search", text="a sketch", k=60),
        "An audit": lambda: [get("subjects", **items), get("audit", audit="audit")],
        "Scores by slice": lambda: post("models/evaluate", by=["column 0"], **old),
        "A slice's mistakes": lambda: post("mistakes/items", column="column 0", value="weak", **old),
        "A comparison": lambda: post("comparisons", old={"model": "old"}, new={"model": "new"}, **items),
        "A model": lambda: [get("model", **model), post("models/examples", labels=["dog", "horse"], **model)],
        "A decision": lambda: post("models/explain", id=item_id(4), **model),
        "A concept's card": lambda: post("cards", concepts=[concept()], **items),
        "An edit's preview": lambda: post("models/preview", concepts=[concept()], label="dog", **model),
        "Drawing the map": lambda: post("map", **items),
        "The map": lambda: [get("map", **items), post("map/colours", by="label", **items)],
        "Its colours by a column": lambda: post("map/colours", by="column", column="column 1", **items),
        "Its colours by mistakes": lambda: post("map/colours", by="mistake", **old),
    }


def times(store: Store) -> dict[str, float]:
    store.load_backbone()
    seconds = {name: cpu_seconds(work) for name, work in jobs(store).items()}
    with TestClient(create_app(store), "http://localhost") as http:
        return seconds | {f"Workbench: {name}": cpu_seconds(work) for name, work in screens(http).items()}


def run(settings: Settings) -> Iterator[Result]:
    warnings.simplefilter("ignore")
    count = 100_000 if settings.full else 10_000
    few, many = (times(drawn_store(settings, items)) for items in (1000, count))
    for name, seconds in many.items():
        yield Result(f"{name}, {count:,} × 512", f"1,000 items: {few[name]:.2f} s", f"{seconds:.2f} s", "-", None)
