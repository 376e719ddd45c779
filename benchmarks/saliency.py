"""The pointing game on VOC's test photos: how often the map of a label's word peaks inside that label's box."""

from collections.abc import Iterator

from benchmarks.harness import Result, Settings
from embedstore import Store
from pcbm.concepts.saliency import workflow as saliency
from pcbm.concepts.saliency.boxes import saliency_in_boxes

CLIP, RESNET = "open_clip:RN50-quickgelu/openai", "timm:resnet18.a1_in1k"
WORDS = {"diningtable": "dining table", "pottedplant": "potted plant", "tvmonitor": "tv monitor"}
TARGET = 0.7


def voc_store(settings: Settings) -> Store:
    """The photos in both spaces, so that ResNet-18 takes its text through an alignment to CLIP."""
    store = Store(settings.scratch / "store")
    store.ingest(settings.data / "vectors" / "voc2007-clip-rn50.npz", dataset="voc", backbone=CLIP)
    for spec in (CLIP, RESNET):
        store.ingest(settings.data / "voc2007" / "manifest.csv", dataset="voc", backbone=spec)
    return store


def pointing_row(store: Store, spec: str, method: str, items: int) -> Result:
    mapping = {WORDS.get(label, label): [label] for label in store.datasets()[0].labels}
    bank = store.concepts.from_text(list(mapping), backbone=spec, save=False)
    survey = saliency_in_boxes(store, [bank], items=items, settings=saliency.Settings(method), mapping=mapping)
    (found,), is_default = survey.banks, method == "features"
    return Result(
        f"Pointing game, {spec}, method {method}: {found.pairs:,} maps of {survey.items} photos",
        "a random direction",
        f"peak in the box {found.peak_in_box.mean:.1%} against {found.random_peak_in_box.mean:.1%}; "
        f"share in the box {found.in_box.mean:.1%} against {found.random_in_box.mean:.1%}",
        f"≥ {TARGET:.0%}" if is_default else "-",
        found.peak_in_box.mean >= TARGET if is_default else None,
    )


def run(settings: Settings) -> Iterator[Result]:
    store, items = voc_store(settings), 1000 if settings.full else 100
    for spec in (CLIP, RESNET):
        yield pointing_row(store, spec, "features", items)
        yield pointing_row(store, spec, "gradient", min(items, 100))
