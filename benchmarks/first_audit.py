"""A first `pcbm audit` of photos, against a plain evaluation of the same checkpoint. In CPU time, start-up included.

The weights are downloaded, and the store and every other cache are empty. It needs Waterbirds' pictures, as the folder
`waterbirds` in `$PCBM_PICTURES`. The model is ResNet-18 with a last layer that was fitted to the audited train split.
"""

import csv
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import timm
import torch

import pcbm
from benchmarks.commands import PCBM, cpu_seconds
from benchmarks.harness import Result, Settings
from benchmarks.suite import RESNET, Drawn, fit_head
from embedstore import Store, backbones

PEER = "a plain evaluation loop"
LOOP = """
import csv, sys, timm, torch
from PIL import Image

model = timm.create_model("resnet18", num_classes=2, checkpoint_path=sys.argv[1]).eval()
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
rows, right = list(csv.DictReader(open(sys.argv[2]))), 0
with torch.inference_mode():
    for start in range(0, len(rows), 32):
        batch = rows[start : start + 32]
        logits = model(torch.stack([transform(Image.open(row["path"]).convert("RGB")) for row in batch]))
        right += (logits.argmax(1) == torch.tensor([row["label"] == "waterbird" for row in batch])).sum().item()
print(right / len(rows))
"""


def write_task(settings: Settings, count: int) -> tuple[Path, Path]:
    """A checkpoint, and a manifest of train and val items."""
    checkpoint, manifest = settings.scratch / "birds.pt", settings.scratch / "birds.csv"
    drawn, folder = Drawn.of(settings.data, "birds-by-place", 0), Path(os.environ["PCBM_PICTURES"], "waterbirds")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(drawn.splits != "test"))[:count]
    with manifest.open("w", newline="") as file:
        lines = [(folder / drawn.ids[row], drawn.labels[row], drawn.splits[row]) for row in rows]
        csv.writer(file).writerows([("path", "label", "split"), *lines])
    train = rows[drawn.splits[rows] == "train"]
    head, sides = fit_head(drawn.vectors[train], drawn.labels[train]), torch.tensor([-0.5, 0.5])
    state = timm.create_model(RESNET.partition(":")[2], pretrained=True).state_dict()
    state |= {"fc.weight": sides[:, None] * torch.tensor(head.weights), "fc.bias": sides * torch.tensor(head.bias)}
    torch.save({"state_dict": state, "classes": ["landbird", "waterbird"]}, checkpoint)
    return checkpoint, manifest


def run(settings: Settings) -> Iterator[Result]:
    if "PCBM_PICTURES" not in os.environ:
        yield Result("A first audit", PEER, "skipped: set PCBM_PICTURES", "-", None)
        return
    os.environ |= {"OMP_NUM_THREADS": "1", "EMBEDSTORE_CACHE": str(settings.scratch / "cache")}
    backbones.load_backbone(backbones.default_describer("image"))  # which downloads it
    count, store = 1000 if settings.full else 200, settings.scratch / "store"
    checkpoint, manifest = map(str, write_task(settings, count))
    theirs = cpu_seconds([sys.executable, "-c", LOOP, checkpoint, manifest])
    options = ["--backbone", "timm:resnet18", "--checkpoint", checkpoint, "--device", "cpu", "--store", str(store)]
    ours = cpu_seconds([*PCBM, "audit", manifest, *options, "--out", str(settings.scratch / "audit.html")])
    audit = pcbm.load_audit(Store(store))
    said = "; ".join(finding.where for finding in audit.confirmed) or "nothing"
    measured = f"{ours / theirs:.2f} times ({ours:.0f} s against {theirs:.0f} s). {audit.described} described: {said}"
    met = ours <= 1.3 * theirs if settings.full else None
    yield Result(f"A first audit of {count:,} photos with ResNet-18", PEER, measured, "≤ 1.3 times", met)
