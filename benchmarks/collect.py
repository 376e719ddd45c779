"""Do 100 labels that `pcbm collect` chooses lift the worst group as much as 500 random ones?

A third of each suite task's train and val items is the user's, and the rest is the pool, which so has the same bias.
Either set of labels joins val, and the model is audited and repaired again with the defaults. The ranking was developed
with seeds 100 and 101.
"""

import warnings
from collections.abc import Iterator

import numpy as np

import pcbm
from benchmarks.harness import Result, Settings
from benchmarks.suite import CLIP, RESNET, Drawn, fit_head, tasks
from embedstore import Classifier, Item, Source, Store

RANDOM = 500


def counterexamples(drawn: Drawn) -> np.ndarray:
    """Marks the items outside the hidden group that their class usually has."""
    rare = np.zeros(len(drawn.ids), bool)
    for label in np.unique(drawn.labels):
        groups, counts = np.unique(drawn.hidden[(drawn.labels == label) & (drawn.splits != "test")], return_counts=True)
        rare |= (drawn.labels == label) & (drawn.hidden != groups[counts.argmax()])
    return rare


def one_run(store: Store, whole: Drawn, dataset: str, seed: int, *, none: bool) -> dict[str, float]:
    """With `none`, the user's own items have no counterexample."""
    generator, tested, rare = np.random.default_rng(seed), whole.splits == "test", counterexamples(whole)
    own = ~tested & (generator.random(len(tested)) < 1 / 3)
    pooled, own = ~tested & ~own, own & ~(rare & none)
    kept, train = own | tested, own & (whole.splits == "train")
    columns = (column[kept] for column in (whole.ids, whole.labels, whole.splits, whole.hidden, whole.vectors))
    drawn = Drawn(*columns, whole.described[own[~tested]], fit_head(whole.vectors[train], whole.labels[train]))
    audit, pool = pcbm.audit_model(store, model=drawn.ingest(store, dataset), seed=seed), f"{dataset}-pool"
    for backbone, vectors in ((RESNET, whole.vectors[pooled]), (CLIP, whole.described[pooled[~tested]])):
        items = [Item(str(id), vector=vector) for id, vector in zip(whole.ids[pooled], vectors, strict=True)]
        store.ingest(Source(pool, None, items, ready_vectors=True), dataset=pool, backbone=backbone, test_size=0)

    def worst_after_repair(name: str | None) -> float:
        model = pcbm.repair(store, name, seed=seed).model
        head = Classifier.from_saved(store.artifacts.load("model", model)).head if model else drawn.head
        return drawn.worst(drawn.answers(head))

    figures = {"subject": drawn.worst(drawn.answers(drawn.head)), "repair alone": worst_after_repair(audit.name)}
    suggested = {one.id: one.suggested for one in pcbm.collect(store, audit, pool=pool).items}
    chosen = np.isin(whole.ids, list(suggested))
    figures["suggestions right"] = np.mean([suggested[id] for id in whole.ids[chosen]] == whole.labels[chosen])
    for way, rows in (("chosen", chosen), ("random", generator.permutation(np.flatnonzero(pooled))[:RANDOM])):
        labels = dict(zip(whole.ids[rows].tolist(), whole.labels[rows].tolist(), strict=True))
        added = pcbm.add_collected(store, audit, pool=pool, labels=labels)
        figures |= {way: worst_after_repair(added.audit), f"counterexamples {way}": rare[rows].sum()}
        store.remove(dataset=dataset, ids=added.ids)
    return figures


def run(settings: Settings) -> Iterator[Result]:
    warnings.simplefilter("ignore")
    known, seeds = tasks(settings.data)["TASKS"], range(3 if settings.full else 1)
    biased = [name for name, task in known.items() if task.usual or task.pool == "waterbirds"]
    for case, names, none in (("The same bias", list(known), False), ("No counterexample", biased, True)):
        table = []
        for name in names:
            store = Store(settings.scratch / f"{name}-{none}")
            runs = [
                one_run(store, Drawn.of(settings.data, name, seed), f"{name}-{seed}", seed, none=none) for seed in seeds
            ]
            table.append(_mean(runs))
            yield Result(f"{case}: {name}", "-", _listed(table[-1]), "-", None)
        mean = _mean(table)
        yield Result(
            case, f"{RANDOM} random labels", _listed(mean), "chosen ≥ random", mean["chosen"] >= mean["random"]
        )


def _mean(rows: list[dict[str, float]]) -> dict[str, float]:
    return {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}


def _listed(figures: dict[str, float]) -> str:
    return ", ".join(f"{key} {value:.3g}" for key, value in figures.items())
