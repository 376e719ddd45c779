"""The checkpoint that the demo audits: a ResNet-18 whose last layer is trained on the toys."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from huggingface_hub import hf_hub_download

from pcbm.core.tasks import Task
from pcbm.solvers import fit_ridge

if TYPE_CHECKING:
    from embedstore import StoreLike

_WEIGHTS = "resnet18.a1_in1k"
BACKBONE = f"timm:{_WEIGHTS}"


def train(store: "StoreLike", folder: Path) -> tuple[Path, Path]:
    """Write the checkpoint and the list of its classes into `folder`, whose `pictures` it learns from."""
    dataset = store.ingest(folder / "pictures", backbone=BACKBONE).dataset
    data = store.embeddings(dataset, BACKBONE, split="train")
    task = Task("multiclass", tuple(data.classes))  # an output for each class, as most checkpoints have
    fit = fit_ridge(data.vectors, task.by_row(task.encode(data.labels)), loss=task.loss, penalty=0.01)
    weights = safetensors.numpy.load_file(hf_hub_download(f"timm/{_WEIGHTS}", "model.safetensors"))
    weights |= {"fc.weight": np.ascontiguousarray(fit.weights, "f4"), "fc.bias": np.ascontiguousarray(fit.bias, "f4")}
    checkpoint, classes = folder / "toys.safetensors", folder / "classes.txt"
    safetensors.numpy.save_file(weights, checkpoint)
    classes.write_text("\n".join(task.classes) + "\n", encoding="utf-8")
    return checkpoint, classes
