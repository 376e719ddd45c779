"""Two of the suite's tasks with a ResNet-18 that is fine-tuned whole: does `--deep` beat a new last layer?

It needs the pictures: `$PCBM_PICTURES` is a folder that holds PACS as `pacs` and UTKFace as `utkface`.
"""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import pcbm
from benchmarks.audit import write_predictions
from benchmarks.harness import Result, Settings
from benchmarks.suite import CLIP, Drawn, tasks
from embedstore import Store

TASKS, SIDE, EPOCHS = ("dogs-as-sketches", "age-by-sex"), 96, 5


def tensors(paths: list[Path]):
    import torch
    from torchvision import transforms

    normalise = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    prepare = transforms.Compose([transforms.Resize((SIDE, SIDE)), transforms.ToTensor(), normalise])
    return torch.stack([prepare(Image.open(path).convert("RGB")) for path in paths])


def network(classes: int, checkpoint: Path | None = None):
    import timm
    import torch

    model = timm.create_model("resnet18.a1_in1k", pretrained=checkpoint is None, num_classes=classes)
    if checkpoint is not None:
        model.load_state_dict(torch.load(checkpoint))
    return model.to(memory_format=torch.channels_last)


def fine_tune(pictures, targets: np.ndarray, path: Path, seed: int) -> None:
    """An ordinary training loop."""
    import torch

    torch.manual_seed(seed)
    model, targets = network(targets.max() + 1), torch.tensor(targets)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=EPOCHS * -(-len(targets) // 32))
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(targets)).tensor_split(-(-len(targets) // 32)):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(pictures[batch]), targets[batch]).backward()
            optimiser.step()
            schedule.step()
    torch.save(model.state_dict(), path)


def worst_group(drawn: Drawn, test_pictures, checkpoint: str | Path) -> float:
    """By the user's own loop."""
    import torch

    classes, answers = np.unique(drawn.labels), drawn.labels.copy()
    with torch.no_grad():
        logits = network(len(classes), Path(checkpoint)).eval()(test_pictures)
    answers[drawn.splits == "test"] = classes[logits.argmax(dim=1)]
    return drawn.worst(answers)


def one_run(settings: Settings, name: str, seed: int) -> list[float]:
    """The worst group of the subject, of the default repair, and of the deep one."""
    drawn, folder = Drawn.of(settings.data, name, seed), settings.scratch / f"{name}-{seed}"
    root = Path(os.environ["PCBM_PICTURES"]) / tasks(settings.data)["TASKS"][name].pool
    (classes, targets), own = np.unique(drawn.labels, return_inverse=True), folder / "model.pt"
    train, test = (tensors([root / id for id in drawn.ids[drawn.splits == one]]) for one in ("train", "test"))
    folder.mkdir(exist_ok=True)
    if not own.exists():
        fine_tune(train, targets[drawn.splits == "train"], own, seed)

    store, audited = Store(folder / "store"), drawn.splits != "test"
    ids, columns = drawn.ids[audited], {"label": drawn.labels[audited], "split": drawn.splits[audited]}
    subject = {
        "backbone": "timm:resnet18",
        "checkpoint": own,
        "classes": classes.tolist(),
        "size": SIDE,
        "resize": "squash",
    }
    store.ingest(write_predictions(folder / "items.csv", ids, columns), root=root, test_size=0, **subject)
    np.savez(folder / "items.npz", vectors=drawn.described, id=ids, **columns)
    store.ingest(folder / "items.npz", backbone=CLIP, root=root, test_size=0)
    audit = pcbm.audit_model(store, seed=seed, **subject)
    repairs = [
        pcbm.repair(store, audit, deep=deep, out=folder / str(deep), replace=True, seed=seed) for deep in (False, True)
    ]
    return [worst_group(drawn, test, path or own) for path in (own, *(one.checkpoint for one in repairs))]


def run(settings: Settings) -> Iterator[Result]:
    warnings.simplefilter("ignore")
    for name in TASKS:
        if "PCBM_PICTURES" not in os.environ:
            yield Result(name, "-", "skipped: set PCBM_PICTURES", "-", None)
            continue
        subject, last, deep = np.mean(
            [one_run(settings, name, seed) for seed in range(3 if settings.full else 1)], axis=0
        )
        peer = f"the subject {subject:.2f}, its last layer repaired {last:.2f}"
        yield Result(
            f"{name}, fine-tuned whole", peer, f"worst group {deep:.2f}", "≥ 4 points better", deep >= last + 0.04
        )
