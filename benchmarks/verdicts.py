"""Whether report cards judge concepts rightly: concepts of CIFAR-10 whose truth follows from its labels.

Each is made from marks, as in the workbench. A correct one is marked truly. A wrong one is marked at random, on one of
its classes alone, or on the items of another concept. Verifying marks are always true.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Result, Settings
from embedstore import ConceptBank, Store
from pcbm.concepts.cards import concept_cards
from pcbm.concepts.evidence import Evidence
from pcbm.concepts.verdicts import SOUND_AUROC
from pcbm.concepts.verification import SavedMarks

BACKBONES = {"clip-rn50": "open_clip:RN50-quickgelu/openai", "resnet18": "timm:resnet18.a1_in1k"}
CONCEPTS = {
    "vehicle": ("airplane", "automobile", "ship", "truck"),
    "animal": ("bird", "cat", "deer", "dog", "frog", "horse"),
    "road vehicle": ("automobile", "truck"),
    "pet": ("cat", "dog"),
    "hooves": ("deer", "horse"),
    "mammal": ("cat", "deer", "dog", "horse"),
    "wings": ("airplane", "bird"),
    "four legs": ("cat", "deer", "dog", "frog", "horse"),
    "lays eggs": ("bird", "frog"),
    "not on roads": ("airplane", "ship"),
}
MARKS, VERIFYING = 12, 12  # of each side, and in all
SEEDS = (3, 4, 5)  # lower ones have guided the thresholds


def verdicts(evidence: Evidence, bank: ConceptBank, truth: dict[str, bool]) -> tuple[str, str]:
    """Before and after it is verified."""
    (card,), marks = concept_cards(evidence, bank, items=0), SavedMarks(evidence)
    ids = marks.next_items(bank, card.name, VERIFYING, card.suspected_class, card.high_classes)
    marks.save(bank, card.name, {id: truth[id] for id in ids}, card.suspected_class)
    return card.verdict, concept_cards(evidence, bank, items=0)[0].verdict


def trials(store: Store, dataset: str, seed: int) -> Iterator[tuple[str, str, str]]:
    evidence, random = Evidence(store, dataset, seed=seed), np.random.default_rng(seed)
    data = evidence.data
    has = {name: np.any([data.has_label(label) for label in labels], axis=0) for name, labels in CONCEPTS.items()}
    for name, present in has.items():
        other = next(mask for mask in has.values() if not (mask & present).any())
        anything = np.ones(len(data), bool)
        ways = {
            "correct": (present, ~present),
            "at random": (anything, anything),
            "one class": (data.has_label(CONCEPTS[name][0]), ~data.has_label(CONCEPTS[name][0])),
            "another concept": (other, ~other),
        }
        for way, sides in ways.items():
            drawn = [random.permutation(data.ids[side & (data.splits == "train")])[:MARKS].tolist() for side in sides]
            marked = drawn[0], [id for id in drawn[1] if id not in drawn[0]]
            bank = store.concepts.from_items({name: marked}, dataset=dataset, save=False)
            if way == "at random" and roc_auc_score(present, bank.project(data)[:, 0]) >= SOUND_AUROC:
                continue  # by luck it is not wrong
            yield way, *verdicts(evidence, bank, dict(zip(data.ids.tolist(), present.tolist(), strict=True)))


def run(settings: Settings) -> Iterator[Result]:
    store, found = Store(settings.scratch / "store"), []
    with warnings.catch_warnings(action="ignore"):
        for name, backbone in BACKBONES.items():
            store.ingest(settings.data / f"vectors/cifar10-{name}.npz", backbone=backbone, dataset=name)
            found += [trial for seed in SEEDS[: 3 if settings.full else 1] for trial in trials(store, name, seed)]
    for way in dict.fromkeys(way for way, *_ in found):
        sound = np.array([verdicts for kind, *verdicts in found if kind == way]) == "sound"
        before, after = (sound == (way == "correct")).sum(axis=0)
        measured = f"{before} of {len(sound)} right as made, {after} once verified"
        yield Result(f"Marked: {way}", "True labels", measured, "9 in 10, verified", bool(after >= 0.9 * len(sound)))
