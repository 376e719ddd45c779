"""Does an audit find what is there and nothing else, and does its repair help? On ready vectors.

The method was developed with seeds from 100 up.
VOC's 1,500 photos are too few to divide, so the case on photos shares them with its development.
Test items are scored once, after the repair has chosen.
"""

import csv
import re
import time
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image, ImageDraw
from scipy.signal import spectrogram
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import pcbm
from benchmarks import _heads
from benchmarks.editing import CHAIRS, CONFIRMATION, DEVELOPMENT
from benchmarks.harness import Result, Settings
from embedstore import Embeddings, Head, Source, Store
from embedstore.concepts import label_words
from embedstore.errors import InputError
from pcbm.core.halves import halves
from pcbm.paper.scenarios import Scenario

RESNET, CLIP = "timm:resnet18.a1_in1k", "open_clip:RN50-quickgelu/openai"
SCENARIOS = DEVELOPMENT + CONFIRMATION + CHAIRS


def save_head(store: Store, data: Embeddings, name: str = "head") -> str:
    """A logistic head on the training items, saved as a checkpoint's last layer would be read."""
    train = data.split("train")
    fit = LogisticRegression(C=0.1, max_iter=500).fit(train.vectors, [labels[0] for labels in train.labels])
    outputs = tuple(map(str, fit.classes_[-len(fit.coef_) :]))
    head = Head(fit.coef_.astype("f4"), fit.intercept_.astype("f4"), outputs)
    return _heads.save_head(store, head, train, name)


def write_predictions(path: Path, ids: np.ndarray, columns: dict[str, np.ndarray]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["id", *columns], *zip(ids, *columns.values(), strict=True)])
    return path


def spread(values: list[float]) -> str:
    return f"{np.mean(values):.3f} ± {np.std(values):.3f}"


def naming(audit: pcbm.Audit, scenario: Scenario) -> list[bool]:
    """For those of the class's first three findings that say it fails without the context, whether they are sure."""
    context = set(label_words(scenario.context))
    own = [side for one in audit.findings for side in one.sides if scenario.label in (side.label, *side.classes)]
    return [side.confirmed for side in own[:3] if any(word.removeprefix("a ") in context for word in side.needs)]


def named(runs: dict[Scenario, list[list[bool]]]) -> tuple[float, str]:
    every = [run for one in runs.values() for run in one]
    share, confirmed = np.mean(list(map(bool, every))), np.mean(list(map(any, every)))
    each = ", ".join(f"{one.label}({one.context}) {sum(map(bool, runs[one]))}" for one in runs)
    return share, f"the context is named in {share:.0%} of {len(every)} runs, and confirmed in {confirmed:.0%} ({each})"


def audit_shift(store: Store, source: str, parts: dict[str, Embeddings], seed: int) -> pcbm.Audit:
    """Audit a head that is trained on the first of these splits of the dataset `source`."""
    items = [
        replace(item, labels=labels, split=split)
        for split, part in parts.items()
        for item, labels in zip(store.items(source, ids=part.ids.tolist()), part.labels, strict=True)
    ]
    name = f"shift-{len(store.artifacts.names('audit'))}"
    store.derive(name, source, items)
    return pcbm.audit_model(store, model=save_head(store, store.embeddings(name, RESNET)), seed=seed)


def voc(settings: Settings, seeds: range, scenarios: list = SCENARIOS) -> Iterator[Result]:
    """Half of each scenario's shifted items are its val split, and the other half judge the repair."""
    store = Store(settings.scratch / "voc")
    store.ingest(settings.data / "vectors" / "voc2007-resnet18.parquet", dataset="voc", backbone=RESNET)
    source, found, gains = store.embeddings(), {}, []
    # Only some of these photos are at hand, so words reach the rest through a map that is aligned on training photos.
    with np.load(settings.data / "vectors" / "voc2007-clip-rn50.npz") as clip:
        rows = {Path(id).stem: vector for id, vector in zip(clip["id"], clip["vectors"].astype("f4"), strict=True)}
        known = [item for item in store.items(split="train") if item.id in rows]
        paired = [replace(item, vector=rows[item.id], content_hash=None) for item in known]
    store.ingest(Source("voc", None, paired, ready_vectors=True), dataset="voc", backbone=CLIP)
    store.concepts.from_vocabulary(backbone=RESNET, save=False)
    for scenario, seed in product(scenarios, seeds):
        shift = scenario.draw(source, seed)
        parts = dict(zip(("train", "val", "test"), (shift.train, *halves(shift.test, seed)), strict=True))
        audit = audit_shift(store, "voc", parts, seed)
        found.setdefault(scenario, []).append(naming(audit, scenario))
        models = "head", pcbm.repair(store, audit, seed=seed).model or "head"
        old, new = (np.mean(list(pcbm.evaluate(store, one).per_class.values())) for one in models)
        gains.append(100 * (new - old))
    share, measured = named(found)
    yield Result("VOC's shifted scenarios, through an aligned text map", "-", measured, "≥ 80%", share >= 0.8)
    yield Result(
        "Their repair", "-", f"balanced accuracy {np.mean(gains):+.1f} points", "≥ +5 points", np.mean(gains) >= 5
    )


def voc_photos(settings: Settings, seeds: range, scenarios: list = SCENARIOS) -> Iterator[Result]:
    """With the default describer. The photos are few, so they are split afresh, and none are left to judge a repair."""
    store, found = Store(settings.scratch / "photos"), {}
    store.ingest(settings.data / "voc2007" / "manifest.csv", dataset="photos", backbone=RESNET)
    source = store.embeddings("photos", RESNET)
    for scenario, seed in product(scenarios, seeds):
        drawn = np.random.default_rng(seed).random(len(source)) < 1 / 3
        unseen = np.where(source.has_label(scenario.label), ~source.has_label(scenario.context), drawn)
        try:
            shift = scenario.draw(replace(source, splits=np.where(unseen, "test", "train")), seed)
        except InputError:  # some class has under ten photos on one side
            continue
        audit = audit_shift(store, "photos", {"train": shift.train, "val": shift.test}, seed)
        found.setdefault(scenario, []).append(naming(audit, scenario))
    share, measured = named(found)
    yield Result("VOC's shifted scenarios, on photos with the default describer", "-", measured, "≥ 80%", share >= 0.8)


def random_mistakes(settings: Settings, seeds: range) -> Iterator[Result]:
    """In one audit of four the val items clearly differ from the training items, and only they are ever wrong."""
    store, path = Store(settings.scratch / "random"), settings.data / "vectors" / "cifar10-clip-rn50.npz"
    store.ingest(path, dataset="all", backbone=CLIP)
    everything, alarms = store.items("all", split="train"), 0
    store.derive("some", "all", everything[::10])
    data = store.embeddings("some")
    classes, truth = np.unique([labels[0] for labels in data.labels], return_inverse=True)
    unseen = np.zeros(len(truth), bool)
    for members in (truth == at for at in range(len(classes))):
        unseen[members] = PCA(1, random_state=0).fit_transform(data.vectors[members])[:, 0] > 0
    items = zip(store.items("some", ids=data.ids.tolist()), np.where(unseen, "val", "train").tolist(), strict=True)
    store.derive("shifted", "all", [replace(item, split=split) for item, split in items])
    for seed in seeds:
        generator, dataset = np.random.default_rng(seed), "shifted" if seed % 4 == 3 else "some"
        wrong = (generator.random(len(truth)) < generator.uniform(0.02, 0.3)) & (unseen | (dataset == "some"))
        answers = (truth + wrong * generator.integers(1, 10, len(truth))) % 10
        scores = 4 * np.eye(10)[answers] + generator.uniform(0, 3, (len(truth), 10))
        columns = dict(zip(classes, scores.T, strict=True)) if seed % 2 else {"prediction": classes[answers]}
        table = write_predictions(settings.scratch / "random.csv", data.ids, columns)
        alarms += bool(
            pcbm.audit_model(store, dataset=dataset, predictions=table, name="a", replace=True, seed=seed).confirmed
        )
    measured = f"{alarms} of {len(seeds)} audits confirm a finding"
    yield Result("Random mistakes on 1,000 CIFAR-10 items", "-", measured, "≤ 5%", alarms <= 0.05 * len(seeds))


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
        (one, path) for one in ("cat", "dog") for path in sorted((settings.data / "cifar10").glob(f"*/{one}/*"))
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
    first = {side.label: side for one in reversed(findings) for side in one.sides}
    words = [*first["cat"].needs[:1], *first["dog"].fails_with[:1]] if {"cat", "dog"} <= set(first) else []
    true = sum(bool(re.search("sticker|logo|tag|stamp", word)) for word in words) == 2
    measured = "; ".join(side.sentence for one in findings for side in one.sides) or "nothing"
    yield Result("A planted sticker", "-", measured, "named first for both classes", true)


def planted_hum(settings: Settings, seeds: range) -> Iterator[Result]:
    """Mains hum on nine in ten of one ESC-10 class's training clips, and on half of all val clips.

    The classifier is logistic regression on the mean and the spread of each band's level.
    """
    with (settings.data / "esc10" / "manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] != "test"]
    ids, labels = [f"{number:03}.wav" for number in range(len(rows))], np.array([row["label"] for row in rows])
    splits, found = np.array(["train" if row["fold"] in "12" else "val" for row in rows]), []
    for seed in seeds:
        generator, folder = np.random.default_rng(seed), settings.scratch / f"hum-{seed}"
        label, vectors = generator.choice(np.unique(labels)), []
        hums = generator.random(len(rows)) < np.where(splits == "train", 0.9 * (labels == label), 0.5)
        folder.mkdir()
        for row, id, hums_here in zip(rows, ids, hums, strict=True):
            samples, rate = soundfile.read(settings.data / "esc10" / row["path"])
            phases = 2 * np.pi * 100 * np.arange(len(samples)) / rate
            samples += hums_here * 0.05 * sum(np.sin(multiple * phases) / multiple for multiple in (1, 2, 3))
            soundfile.write(folder / id, samples, rate, "FLOAT")
            edges = np.unique(np.geomspace(1, 512, 48).astype(int))
            levels = np.log10(np.add.reduceat(spectrogram(samples, nperseg=1024)[2], edges) + 1e-8)
            vectors.append([*levels.mean(axis=1), *levels.std(axis=1)])
        np.savez(folder / "clips.npz", vectors=vectors, id=ids, label=labels, split=splits)
        store = Store(folder / "store")
        store.ingest(folder / "clips.npz", root=folder, modality="audio")
        audit = pcbm.audit_model(store, model=save_head(store, store.embeddings()), seed=seed)
        found.append([one.sentence for one in audit.confirmed if one.condition and one.condition.name == "tone"])
    measured = f"confirmed in {sum(map(bool, found))} of {len(found)} runs: {next(filter(None, found), ['-'])[0]}"
    yield Result("A planted hum", "-", measured, "found", all(found))


def run(settings: Settings) -> Iterator[Result]:
    warnings.simplefilter("ignore")
    seeds = range(5 if settings.full else 1)
    yield from voc(settings, seeds)
    yield from voc_photos(settings, seeds)
    yield from planted_sticker(settings)
    yield from planted_hum(settings, seeds)
    yield from random_mistakes(settings, range(100 if settings.full else 10))
    yield from flipped_labels(settings, seeds)
