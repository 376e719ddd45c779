"""Real concept vectors to query synthetic items with."""

from dataclasses import replace

from benchmarks.harness import Settings
from embedstore import ConceptBank, Store

BACKBONE = "timm:resnet18.a1_in1k"


def cifar100_cavs(settings: Settings) -> ConceptBank:
    """200 concepts: an SVM and a mean-difference CAV for each of CIFAR-100's labels."""
    store = Store(settings.scratch / "cavs")
    store.ingest(settings.data / "vectors/cifar100-resnet18.npz", backbone=BACKBONE)
    banks = [store.concepts.from_labels(name=method, method=method, save=False) for method in ("svm", "mean")]
    return replace(ConceptBank.merge(banks), name="cavs", details={})
