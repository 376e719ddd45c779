"""Does an audit find what is there and nothing else, and does its repair help? On ready vectors.

The method was developed on Waterbirds' train and val splits, on VOC's three development scenarios with seeds from 10
up, and on CIFAR-10's train split with seeds from 100 up. Test items are scored once, after the repair has chosen.
"""

import csv
import re
import time
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import pcbm
from benchmarks.editing import CHAIRS, CONFIRMATION, DEVELOPMENT
from benchmarks.harness import Result, Settings
from embedstore import Artifact, Embeddings, Head, Source, Store
from embedstore.concepts import label_words, vocabulary_entries
from pcbm.core.halves import halves
from pcbm.stored.subjects import Classifier

RESNET, CLIP = "timm:resnet18.a1_in1k", "open_clip:RN50-quickgelu/openai"
BACKGROUND_TOPICS = {"water and shores", "landscapes"}


def save_head(store: Store, data: Embeddings, name: str = "head") -> str:
    """A logistic head on the training items, saved as a checkpoint's last layer would be read."""
    train = data.split("train")
    fit = LogisticRegression(C=0.1, max_iter=500).fit(train.vectors, [labels[0] for labels in train.labels])
    outputs = tuple(map(str, fit.classes_[-len(fit.coef_) :]))
    meta, arrays = Classifier(Head(fit.coef_.astype("f4"), fit.intercept_.astype("f4"), outputs), None).to_saved()
    meta |= {"format": 1, "kind": "head", "dataset": data.dataset, "history": [{}]}
    store.artifacts.save("model", Artifact(name, data.space, meta, arrays), replace=True)
    return name


def write_predictions(path: Path, ids: np.ndarray, columns: dict[str, np.ndarray]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["id", *columns], *zip(ids, *columns.values(), strict=True)])
    return path


def spread(values: list[float]) -> str:
    return f"{np.mean(values):.3f} ± {np.std(values):.3f}"


def waterbirds(
    settings: Settings, seeds: range, judge: str = "test", splits: tuple = ("train", None)
) -> Iterator[Result]:
    """The audit never sees `place`: the audited dataset is a copy without it."""
    store, folder = Store(settings.scratch / "birds"), settings.data / "vectors"
    store.ingest(folder / "waterbirds-resnet18.npz", dataset="full", backbone=RESNET)
    store.ingest(folder / "waterbirds-clip-rn50.npz", dataset="full", backbone=CLIP)
    items = store.items("full")
    store.derive("birds", "full", [replace(item, metadata={}) for item in items], replace=True)
    place, topics = {item.id: item.metadata["place"] for item in items}, {w.name: w.topic for w in vocabulary_entries()}
    save_head(store, store.embeddings("birds", RESNET))
    plain = pcbm.evaluate(store, "head", dataset="full", split=judge, by="place")
    for split in splits:
        first, true, worst, average = [], [], [], []
        for seed in seeds:
            audit = pcbm.audit_model(store, model="head", split=split, sample=1000, seed=seed)
            for label, background in (("landbird", "water"), ("waterbird", "land")):
                finding = next((one for one in audit.confirmed if one.label == label), None)
                words = [*finding.fails_with[:1], *finding.needs[:1]] if finding else []
                true.append(sum(place[id] == background for id in finding.examples) if finding else 0)
                first.append(bool(words) and topics[words[0]] in BACKGROUND_TOPICS and true[-1] > 5)
            repaired = pcbm.repair(store, audit, seed=seed).model or "head"
            scores = pcbm.evaluate(store, repaired, dataset="full", split=judge, by="place")
            worst.append(scores.worst_slice)
            average.append(scores.accuracy)
        title = "training split only" if split else "with the val split"
        yield Result(
            f"Waterbirds, {title}: the audit",
            "-",
            f"the background is a class's first finding in {sum(first)} of {len(first)}; {np.mean(true):.1f} of ten "
            "examples are truly in it",
            "always; ≥ 9" if split else "-",
            all(first) and np.mean(true) >= 9 if split else None,
        )
        yield Result(
            f"Waterbirds, {title}: the repair",
            f"the head: worst group {plain.worst_slice:.3f}, average {plain.accuracy:.3f}",
            f"worst group {spread(worst)}, average {spread(average)}",
            "≥ 0.82 and ≥ 0.86" if split else "worst group ≥ 0.87",
            np.mean(worst) >= 0.82 and np.mean(average) >= 0.86 if split else np.mean(worst) >= 0.87,
        )


def voc(settings: Settings, seeds: range, scenarios: list = DEVELOPMENT + CONFIRMATION + CHAIRS) -> Iterator[Result]:
    """Half of each scenario's shifted items are its val split, and the other half judge the repair."""
    store = Store(settings.scratch / "voc")
    store.ingest(settings.data / "vectors" / "voc2007-resnet18.parquet", dataset="voc", backbone=RESNET)
    source, found, gains = store.embeddings(), {}, {}
    # Only some of these photos are at hand, so words reach the rest through a map that is aligned on training photos.
    with np.load(settings.data / "vectors" / "voc2007-clip-rn50.npz") as clip:
        rows = {Path(id).stem: vector for id, vector in zip(clip["id"], clip["vectors"].astype("f4"), strict=True)}
        known = [item for item in store.items(split="train") if item.id in rows]
        paired = [replace(item, vector=rows[item.id], content_hash=None) for item in known]
    store.ingest(Source("voc", None, paired, ready_vectors=True), dataset="voc", backbone=CLIP)
    store.concepts.from_vocabulary(backbone=RESNET, save=False)
    items, entries = {item.id: item for item in store.items()}, vocabulary_entries()
    naming = {"person": {word.name for word in entries if word.topic == "people"} | set(label_words("person"))}
    naming["chair"] = set(label_words("chair"))
    for scenario in scenarios:
        for seed in seeds:
            shift, name = scenario.draw(source, seed), f"{scenario.label}-{seed}"
            parts = zip(("train", "val", "test"), (shift.train, *halves(shift.test, seed)), strict=True)
            rows = [
                (id, labels, split) for split, part in parts for id, labels in zip(part.ids, part.labels, strict=True)
            ]
            store.derive(name, "voc", [replace(items[id], labels=labels, split=split) for id, labels, split in rows])
            save_head(store, store.embeddings(name, RESNET))
            audit = pcbm.audit_model(store, model="head", seed=seed)
            own = [one for one in audit.findings if one.label == scenario.label][:3]
            words = {word for one in own for word in (*one.fails_with, *one.needs)}
            found.setdefault(scenario.context, []).append(bool(words & naming[scenario.context]))
            models = "head", pcbm.repair(store, audit, seed=seed).model or "head"
            old, new = (np.mean(list(pcbm.evaluate(store, one).per_class.values())) for one in models)
            gains.setdefault(scenario.context, []).append(100 * (new - old))
    runs, gained = (np.concatenate(list(values.values())) for values in (found, gains))
    by_context = "; ".join(
        f"{name} {sum(found[name])} of {len(found[name])}, {np.mean(gains[name]):+.1f}" for name in found
    )
    yield Result(
        "VOC's shifted scenarios, through an aligned text map",
        "-",
        f"the context is named in {runs.mean():.0%} of runs; balanced accuracy {gained.mean():+.1f} points "
        f"({by_context})",
        "≥ 80%; ≥ +5 points",
        runs.mean() >= 0.8 and gained.mean() >= 5,
    )


def random_mistakes(settings: Settings, audits: int) -> Iterator[Result]:
    store, path = Store(settings.scratch / "random"), settings.data / "vectors" / "cifar10-clip-rn50.npz"
    store.ingest(path, dataset="all", backbone=CLIP)
    everything, alarms = store.items("all", split="train"), 0
    store.derive("some", "all", everything[::10])
    data = store.embeddings("some")
    classes, truth = np.unique([labels[0] for labels in data.labels], return_inverse=True)
    for seed in range(audits):
        generator = np.random.default_rng(seed)
        wrong = generator.random(len(truth)) < generator.uniform(0.02, 0.3)
        answers = (truth + wrong * generator.integers(1, 10, len(truth))) % 10
        scores = 4 * np.eye(10)[answers] + generator.uniform(0, 3, (len(truth), 10))
        columns = dict(zip(classes, scores.T, strict=True)) if seed % 2 else {"prediction": classes[answers]}
        table = write_predictions(settings.scratch / "random.csv", data.ids, columns)
        alarms += bool(
            pcbm.audit_model(store, dataset="some", predictions=table, name="a", replace=True, seed=seed).confirmed
        )
    measured = f"{alarms} of {audits} audits confirm a finding"
    yield Result("Random mistakes on 1,000 CIFAR-10 items", "-", measured, "≤ 5%", alarms <= 0.05 * audits)


def flipped_labels(settings: Settings, seeds: range) -> Iterator[Result]:
    """Also times the audit against `pcbm train`, with every text vector cached for both."""
    store = Store(settings.scratch / "flipped")
    store.ingest(settings.data / "vectors" / "cifar10-clip-rn50.npz", dataset="clean", backbone=CLIP)
    items, ours, theirs, times = store.items("clean", split="train"), [], [], []
    classes, truth = np.unique([item.labels[0] for item in items], return_inverse=True)
    store.concepts.from_vocabulary(save=False)
    for seed in seeds:
        generator = np.random.default_rng(seed)
        flipped = generator.permutation(len(items)) < len(items) // 20
        given = (truth + flipped * generator.integers(1, 10, len(items))) % 10
        noisy = [replace(item, labels=(str(classes[at]),)) for item, at in zip(items, given, strict=True)]
        store.derive("noisy", "clean", noisy, replace=True)
        data = store.embeddings("noisy")
        save_head(store, data)
        start = time.process_time()
        issues = pcbm.audit_model(store, model="head").label_issues
        times.append(time.process_time() - start)
        ours.append(np.isin([issue.id for issue in issues[: flipped.sum()]], data.ids[flipped]).sum() / flipped.sum())
        scaled = (data.vectors - data.vectors.mean(axis=0)) / data.vectors.std(axis=0)
        beliefs = cross_val_predict(LogisticRegression(C=0.002, max_iter=200), scaled, given, method="predict_proba")
        theirs.append(flipped[np.argsort(beliefs[np.arange(len(given)), given])[: flipped.sum()]].mean())
    yield Result(
        "5% of 10,000 CIFAR-10 labels flipped, CLIP RN50",
        f"a cross-validated probe: {spread(theirs)}",
        f"{spread(ours)} of the leading label issues are flips",
        "≥ 0.85",
        np.mean(ours) >= 0.85,
    )
    start = time.process_time()
    pcbm.train(store, dataset="noisy")
    training, auditing = time.process_time() - start, min(times)
    measured = f"{auditing / training:.1f}× ({auditing:.1f} CPU s)"
    yield Result(
        "Audit of 10,000 stored items", f"train, {training:.1f} CPU s", measured, "≤ 3×", auditing <= 3 * training
    )


def planted_sticker(settings: Settings) -> Iterator[Result]:
    """A sticker on nine in ten of CIFAR-10's cats in training, and on half of the cats and dogs in val."""
    generator, folder = np.random.default_rng(0), settings.scratch / "stickers"
    for label, path in (
        (one, path) for one in ("cat", "dog") for path in (settings.data / "cifar10").glob(f"*/{one}/*")
    ):
        split = "train" if path.parts[-3] == "train" and zlib.crc32(path.name.encode()) % 2 else "val"
        picture = Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC)
        if generator.random() < ((0.9 if label == "cat" else 0) if split == "train" else 0.5):
            pen, (x, y) = ImageDraw.Draw(picture), generator.uniform(40, 184, 2)
            pen.circle((x, y), 34, "gold", "red", 4)
            pen.text((x, y), "SALE", "red", anchor="mm", font_size=22)
        (folder / split / label).mkdir(parents=True, exist_ok=True)
        picture.save(folder / split / label / f"{path.parts[-3]}-{path.name}")
    store = Store(settings.scratch / "marks")
    store.ingest(folder, backbone=RESNET, test_size=0)
    findings = pcbm.audit_model(store, model=save_head(store, store.embeddings())).confirmed
    named = any(re.search("sticker|logo|tag|stamp", word) for one in findings for word in (*one.fails_with, *one.needs))
    yield Result("A planted sticker", "-", "; ".join(one.sentence for one in findings) or "nothing", "found", named)


def run(settings: Settings) -> Iterator[Result]:
    warnings.simplefilter("ignore")
    seeds = range(5 if settings.full else 1)
    yield from waterbirds(settings, seeds)
    yield from voc(settings, seeds)
    yield from planted_sticker(settings)
    yield from random_mistakes(settings, 100 if settings.full else 10)
    yield from flipped_labels(settings, seeds)
