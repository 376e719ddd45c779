"""Whether the concepts that `pcbm train` gives with every default are true of their classes, and what that costs.

docs/concept-lists.md holds the judged lists, and a word that it has not judged counts as false. A seed draws the items
that are looked at, the validation folds and the random directions. Test items choose nothing.

With `--full`, the cases that need pictures or clips run too. `$PCBM_PICTURES` is a folder that holds `trashnet`,
`pacs`, and `cifar10` and `cifar100` as class folders under `train` and `test`.

`PCBM_WHOLE="10 100"` runs all 60,000 pictures of those CIFAR datasets in place of the other cases. To spare the hours
of embedding, put ready vectors beside the folder: `cifar10-rn50.npz` for every picture, and `cifar10-b32.npz` for 5,000
or more training pictures. Each holds `id`, `label`, `split` and `vectors`, and an id is a path within the folder.
"""

import os
import random
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import pcbm
from benchmarks.harness import Result, Settings
from embedstore import Store
from embedstore.core import Item, Source
from embedstore.readers import cub_class_attributes
from pcbm.training.wordless import attribute_words
from pcbm.training.workflow import Trained

RN50, B32 = "open_clip:RN50-quickgelu/openai", "open_clip:ViT-B-32-quickgelu/openai"
RESNET, WHISPER = "timm:resnet18.a1_in1k", "hf:openai/whisper-tiny"
LISTS = Path(__file__).parents[1] / "docs/concept-lists.md"
SPECIES = (28, 35, 49, 62, 65, 81, 85, 91, 97, 156, 159, 166, 183, 191, 196)  # drawn once the method was fixed
TOP, SEEDS = 5, 3

Case = tuple[str, Store, str]  # its title, and where its dataset is


def ready(file: Path, pictures: Path | None = None) -> list[Item]:
    arrays = dict(np.load(file))
    rows = zip(*(arrays[key].tolist() for key in ("id", "label", "split")), arrays["vectors"].astype("f4"), strict=True)
    return [
        Item(
            id,
            str(pictures / id) if pictures and split == "train" else None,
            tuple(label.split("|")),
            split,
            vector=vector,
        )
        for id, label, split, vector in rows
    ]


def species(settings: Settings) -> list[Item]:
    """Birds that the table knows only by their genus, from Waterbirds' pictures."""
    arrays, lots = dict(np.load(settings.data / "suite/waterbirds-clip-b32.npz")), random.Random(0)
    return [
        Item(id, None, (id.partition("/")[0],), "test" if lots.random() < 0.25 else "train", vector=vector)
        for id, vector in zip(arrays["id"].tolist(), arrays["vectors"].astype("f4"), strict=True)
        if int(id[:3]) in SPECIES
    ]


def drawn(root: Path, pattern: str, each: int) -> list[Item]:
    """Some files of each class folder, of which 30 are for testing."""
    lots, items = random.Random(0), []
    for label in sorted({path.parent.name for path in root.glob(pattern.format("*"))}):
        for number, path in enumerate(lots.sample(sorted(root.glob(pattern.format(label))), each)):
            items.append(
                Item(path.relative_to(root).as_posix(), str(path), (label,), "test" if number < 30 else "train")
            )
    return items


def numbered(items: list[Item]) -> list[Item]:
    numbers = {label: str(at) for at, label in enumerate(sorted({one for item in items for one in item.labels}), 1)}
    return [replace(item, labels=tuple(numbers[label] for label in item.labels)) for item in items]


def cases(settings: Settings) -> Iterator[Case]:
    def case(title: str, items: list[Item], backbone: str, store: Store | None = None) -> Case:
        name = re.sub(r"\W+", "-", title.lower())
        store = store or Store(settings.scratch / name)
        source = Source(name, None, items, "image", ready_vectors=items[0].vector is not None)
        store.ingest(source, backbone=backbone, dataset=name)
        return title, store, name

    vectors = settings.data / "vectors"
    for size in (10, 100):
        yield case(f"CIFAR-{size} without pictures", ready(vectors / f"cifar{size}-clip-rn50.npz"), RN50)
    yield case("Other birds", species(settings), B32)
    yield case("Other birds by number", numbered(species(settings)), B32)
    yield case("VOC by number", numbered(ready(vectors / "voc2007-clip-rn50.npz")), RN50)
    if not settings.full:
        return
    cub = Store(settings.scratch / "cub")
    cub.ingest(settings.data / "cub", backbone=RESNET, dataset="cub")
    yield "CUB", cub, "cub"
    bare = [Item(item.id, item.source, item.labels, item.split) for item in cub.items("cub")]
    yield case("CUB without attributes", bare, RESNET, cub)
    yield from sounds(settings)
    if "PCBM_PICTURES" in os.environ:
        root = Path(os.environ["PCBM_PICTURES"])
        yield case("TrashNet", drawn(root / "trashnet", "{}/*.jpg", 120), B32)
        yield case("PACS", drawn(root / "pacs", "*/{}/*", 100), B32)
        for size in (10, 100):
            yield case(f"CIFAR-{size}", ready(vectors / f"cifar{size}-clip-rn50.npz", root / f"cifar{size}"), RN50)


def sounds(settings: Settings) -> Iterator[Case]:
    store = Store(settings.scratch / "esc10")
    store.ingest(settings.data / "esc10", dataset="clap")
    yield "ESC-10", store, "clap"
    clips = [Item(item.id, item.source, item.labels, item.split) for item in store.items("clap")]
    store.ingest(Source("numbers", None, numbered(clips), "audio"), dataset="numbers")
    yield "ESC-10 by number", store, "numbers"
    store.ingest(Source("whisper", None, clips, "audio"), dataset="whisper", backbone=WHISPER)
    yield "ESC-10 with Whisper", store, "whisper"


def whole_cifar(settings: Settings, size: str) -> Case:
    name = f"cifar{size}"
    folder, store = Path(os.environ["PCBM_PICTURES"], name), Store(settings.scratch / name)
    own, described = (folder.with_name(f"{name}-{model}.npz") for model in ("rn50", "b32"))
    source = Source(name, None, ready(own, folder), "image", ready_vectors=True) if own.is_file() else folder
    store.ingest(source, backbone=RN50, dataset=name)
    if described.is_file():
        store.ingest(described, backbone=B32, dataset="described")
    return f"All of CIFAR-{size}", store, name


def judged(title: str) -> dict[tuple[str, str], bool]:
    """Whether each class's word is true, from the table under this heading. A false one is struck out."""
    section = LISTS.read_text("utf-8").partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    return {
        (label, word.strip("~").removesuffix(" (setting)")): not word.startswith("~")
        for label, words in re.findall(r"^\| `(.+?)`.*?\| (.+) \|$", section, re.MULTILINE)
        for word in words.split(", ")
    }


def top_concepts(trained: Trained) -> list[tuple[str, str]]:
    return [(label, concept) for label, row in trained.estimator.weights_.items() for concept in list(row)[:TOP]]


def borne_out(settings: Settings, words: Iterable[tuple[str, str]]) -> list[bool]:
    """For each word that is one of CUB's attributes, whether its class has that. "Red feathers" is "mostly red"."""
    table = cub_class_attributes(settings.data / "cub/CUB_200_2011")
    shares = {(label, attribute_words(name)): share for label, row in table.items() for name, share in row.items()}
    pairs = ((label, re.sub(r"^(\w+) feathers$", r"mostly \1", word).replace("beak", "bill")) for label, word in words)
    return [shares[pair] >= 0.5 for pair in pairs if pair in shares]


def measured(settings: Settings, title: str, train: Callable[..., Trained], any_word: bool = True) -> Iterator[Result]:
    runs = [train(seed=seed, controls=seed == 0) for seed in range(SEEDS if settings.full else 1)]
    top = top_concepts(runs[0])
    words = [pair for pair in top if pair[1] not in runs[0].unnamed]
    truth = judged(title.removeprefix("All of ")) | judged(title)
    true, unjudged = sum(truth.get(pair, False) for pair in words), [pair for pair in words if pair not in truth]
    found = f"{true} of {len(words)} words true, {len(unjudged)} not judged, beside {len(top) - len(words)} unnamed"
    yield Result(f"{title}: top concepts", "Model-labelled", found, "≥ 90%", true >= 0.9 * len(words))
    if unjudged:
        yield Result(f"{title}: not judged", "-", "; ".join(map(": ".join, unjudged)), "-", None)

    scores = [run.scores["pcbm"] for run in runs]
    controls = {name: runs[0].scores[name] for name in ("random", "probe")}
    if any_word:
        controls["any word"] = train(any_word=True, controls=False).scores["pcbm"]
    beside = ", ".join(f"{name} {score:.3f}" for name, score in controls.items())
    found = f"{np.mean(scores):.3f} ({min(scores):.3f} to {max(scores):.3f}); {beside}"
    items = f"{runs[0].train_items:,} + {runs[0].test_items:,} items"
    yield Result(f"{title}: {runs[0].metric}, {items}", "Controls", found, "-", None)
    if title.startswith("CUB"):
        hits = borne_out(settings, (pair for run in runs for pair in top_concepts(run)))
        found = f"{sum(hits)} of {len(hits)} borne out, over {len(runs)} seeds"
        yield Result(f"{title}: words that are attributes", "Its own table", found, "≥ 80%", bool(np.mean(hits) >= 0.8))


def run(settings: Settings) -> Iterator[Result]:
    with warnings.catch_warnings(action="ignore"):
        sizes = os.environ.get("PCBM_WHOLE", "").split()
        for title, store, dataset in (whole_cifar(settings, size) for size in sizes) if sizes else cases(settings):
            yield from measured(settings, title, partial(pcbm.train, store, dataset=dataset), any_word=not sizes)
