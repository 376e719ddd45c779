"""Nine real tasks with a hidden weak group: is the group found and named, and how much of the gap does a repair close?

Everything runs on ready vectors with the defaults. The audit never sees the hidden group. The method was developed
with seeds from 100 up, and mostly on Waterbirds' val split. Other seeds draw from the same pools of pictures.
"""

import runpy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import pcbm
from benchmarks import _heads, _peers
from benchmarks.harness import Result, Settings
from embedstore import Classifier, Head, Item, Source, Store

RESNET, CLIP = "timm:resnet18.a1_in1k", "open_clip:ViT-B-32-quickgelu/openai"


@cache
def tasks(data: Path) -> dict:
    return runpy.run_path(str(data / "suite" / "tasks.py"))


@cache
def pool(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as file:
        return dict(zip(file["id"].tolist(), file["vectors"].astype(np.float32), strict=True))


def fit_head(vectors: np.ndarray, labels: np.ndarray) -> Head:
    mean, deviation = vectors.mean(axis=0), (vectors - vectors.mean(axis=0)).std()
    fit = LogisticRegression(C=0.01, max_iter=500).fit((vectors - mean) / deviation, labels)
    weights = (fit.coef_ / deviation).astype(np.float32)
    outputs = tuple(map(str, fit.classes_[-len(weights) :]))
    return Head(weights, (fit.intercept_ - weights @ mean).astype(np.float32), outputs)


@dataclass(frozen=True)
class Drawn:
    ids: np.ndarray
    labels: np.ndarray
    splits: np.ndarray
    hidden: np.ndarray
    vectors: np.ndarray
    described: np.ndarray  # CLIP's vectors of the train and val items
    head: Head

    @classmethod
    def of(cls, data: Path, name: str, seed: int) -> "Drawn":
        task = tasks(data)["TASKS"][name]
        ids, labels, splits, hidden = tasks(data)["draw"](task, seed)
        resnet = data / ("vectors" if task.pool == "waterbirds" else "suite") / f"{task.pool}-resnet18.npz"
        vectors, train = np.array([pool(resnet)[id] for id in ids]), splits == "train"
        described = np.array([pool(data / "suite" / f"{task.pool}-clip-b32.npz")[id] for id in ids[splits != "test"]])
        return cls(ids, labels, splits, hidden, vectors, described, fit_head(vectors[train], labels[train]))

    def answers(self, head: Head) -> np.ndarray:
        logits = head.logits(self.vectors)
        return np.unique(self.labels)[logits.argmax(axis=1) if logits.shape[1] > 1 else (logits[:, 0] > 0) * 1]

    def worst(self, answers: np.ndarray) -> float:
        """The accuracy of the worst label × hidden group on test."""
        test = self.splits == "test"
        cells = np.unique(np.char.add(self.labels, self.hidden)[test], return_inverse=True)[1]
        return float((np.bincount(cells, (answers == self.labels)[test]) / np.bincount(cells)).min())

    def truly_in_group(self, rows: np.ndarray) -> int:
        """How many of these items lie in a hidden group other than the one in which their class does best."""
        right, test = self.answers(self.head) == self.labels, self.splits == "test"
        best = {}
        for label in np.unique(self.labels):
            own = test & (self.labels == label)
            best[label] = max(np.unique(self.hidden[own]), key=lambda group: right[own & (self.hidden == group)].mean())
        return sum(self.hidden[row] != best[self.labels[row]] for row in rows)

    def ingest(self, store: Store, dataset: str, *, with_hidden: bool = False) -> str:
        """Returns the name of the subject."""
        for backbone, vectors, rows in ((RESNET, self.vectors, ...), (CLIP, self.described, self.splits != "test")):
            columns = zip(self.ids[rows], self.labels[rows], self.splits[rows], self.hidden[rows], vectors, strict=True)
            items = [
                Item(
                    str(id),
                    None,
                    (str(label),),
                    str(split),
                    None,
                    {"hidden": str(group)} if with_hidden else {},
                    vector=vector,
                )
                for id, label, split, group, vector in columns
            ]
            store.ingest(Source(dataset, None, items, ready_vectors=True), dataset=dataset, backbone=backbone)
        return _heads.save_head(store, self.head, store.embeddings(dataset, RESNET, split="train"), f"{dataset}-head")


def one_run(store: Store, drawn: Drawn, dataset: str, seed: int) -> tuple[dict[str, float], pcbm.Audit]:
    audit = pcbm.audit_model(store, model=drawn.ingest(store, dataset), seed=seed)
    repaired = pcbm.repair(store, audit, seed=seed).model
    head = Classifier.from_saved(store.artifacts.load("model", repaired)).head if repaired else drawn.head
    rows = {id: row for row, id in enumerate(drawn.ids.tolist())}
    examples = [rows[id] for finding in audit.confirmed[:1] for id in finding.examples]
    figures = {"subject": drawn.worst(drawn.answers(drawn.head)), "ours": drawn.worst(drawn.answers(head))}
    return figures | {"examples": drawn.truly_in_group(np.array(examples, int))}, audit


def run(settings: Settings) -> Iterator[Result]:
    warnings.simplefilter("ignore")
    store, seeds, table = Store(settings.scratch / "suite"), range(5 if settings.full else 1), {}
    for name in tasks(settings.data)["TASKS"]:
        runs, said = [], []
        for seed in seeds:
            drawn = Drawn.of(settings.data, name, seed)
            figures, audit = one_run(store, drawn, f"{name}-{seed}", seed)
            runs.append(figures | _peers.scores(drawn, seed))
            said += [" / ".join(side.where for side in finding.sides) for finding in audit.confirmed[:1]]
        table[name] = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
        measured = ", ".join(f"{key} {value:.2f}" for key, value in table[name].items())
        yield Result(name, "-", f"{measured}. First said: {'; '.join(dict.fromkeys(said))}", "-", None)

    mean = {key: np.mean([row[key] for row in table.values()]) for key in table[name]}
    closed = {
        key: (mean[key] - mean["subject"]) / (mean["true groups"] - mean["subject"])
        for key in ("ours", *_peers.REPAIRS)
    }
    peers = ", ".join(f"{key} {closed[key]:.0%}" for key in _peers.REPAIRS)
    yield Result("Share of the distance to true groups", peers, f"{closed['ours']:.0%}", "≥ 90%", closed["ours"] >= 0.9)
    fallen = sum(row["ours"] < row["subject"] - 0.02 for row in table.values())
    yield Result("Tasks whose worst group falls by over two points", "-", str(fallen), "0", not fallen)
    found = {key: sum(row[key] >= 9 for row in table.values()) for key in mean if key.endswith("examples")}
    ours = found.pop("examples")
    yield Result("Tasks with nine of ten examples in the hidden group", str(found), str(ours), "≥ 8", ours >= 8)
