"""Whether a word's concept detects that word: VOC's 20 labels as words, scored on its test photos."""

import csv
import warnings
from collections.abc import Iterator
from pathlib import Path

from sklearn.metrics import average_precision_score

from benchmarks.harness import Result, Settings
from embedstore import Store
from embedstore.concepts import phrase
from embedstore.concepts.text.textmap import Route
from embedstore.core import Item, Source

RN50 = "open_clip:RN50-quickgelu/openai"
RESNET = "timm:resnet18.a1_in1k"
EMBEDDED = {"open_clip:ViT-B-32-quickgelu/openai": 400, "hf:google/siglip-base-patch16-224": 200}  # how many photos


def run(settings: Settings) -> Iterator[Result]:
    store = Store(settings.scratch / "store")
    with warnings.catch_warnings(action="ignore"):
        store.ingest(settings.data / "vectors/voc2007-clip-rn50.npz", dataset="rn50", backbone=RN50)
        yield _compared(store, "rn50", "CLIP RN50", floor=0.8)
        store.ingest(settings.data / "vectors/voc2007-resnet18.parquet", dataset="resnet", backbone=RESNET)
        yield _compared(store, "resnet", "ResNet-18 through its head", route="head")
        store.ingest(_paired_with_resnet(store), dataset="pairs", backbone=RN50)
        yield _compared(store, "resnet", "ResNet-18 aligned to CLIP RN50", route="aligned")
        for number, (backbone, count) in enumerate(EMBEDDED.items() if settings.full else ()):
            store.ingest(_test_photos(settings, count), dataset=f"photos{number}", backbone=backbone)
            yield _compared(store, f"photos{number}", backbone)


def _compared(store: Store, dataset: str, name: str, floor: float = 0.0, route: Route | None = None) -> Result:
    test = store.embeddings(dataset, split="test")
    truth = [[label in labels for label in test.classes] for labels in test.labels]
    words = [phrase(label) for label in test.classes]
    banks = (
        store.concepts.from_text(words, dataset=dataset, route=route, bare=bare, save=False) for bare in (True, False)
    )
    bare, ours = (average_precision_score(truth, bank.project(test)) for bank in banks)
    return Result(
        f"VOC's labels as words, {name}, {len(test):,} test photos",
        "bare words",
        f"mean AP {ours:.3f} against {bare:.3f}",
        f"at least {floor:.2f}" if floor else "no worse",
        bool(ours >= max(bare, floor)),
    )


def _paired_with_resnet(store: Store) -> Source:
    """CLIP's vectors under the ids that the ResNet's have: `000005`, not `images/000005.jpg`."""
    data = store.embeddings("rn50", split="train")
    rows = zip(data.ids, data.vectors, strict=True)
    items = [Item(Path(id).stem, split="train", vector=vector) for id, vector in rows]
    return Source("pairs", None, items, "image", ready_vectors=True)


def _test_photos(settings: Settings, count: int) -> Source:
    folder = settings.data / "voc2007"
    with (folder / "manifest.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"][:count]
    items = [Item(row["path"], str(folder / row["path"]), tuple(row["labels"].split("|")), "test") for row in rows]
    return Source("photos", None, items, "image")
