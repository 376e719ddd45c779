"""A last layer in a store, as a checkpoint's would be read."""

from embedstore import Artifact, Classifier, Embeddings, Head, Store
from pcbm.core.seen import record_arrays, training_record


def save_head(store: Store, head: Head, trained_on: Embeddings, name: str = "head") -> str:
    dataset, space = trained_on.dataset, trained_on.space
    meta, arrays = Classifier(dataset, space, head, space.spec).to_saved()
    meta |= {"format": 1, "kind": "head", "dataset": dataset, "classes": trained_on.classes, "trained_on": []}
    meta["history"] = []
    arrays |= record_arrays(training_record(trained_on))
    return store.artifacts.save("model", Artifact(name, space, meta, arrays), replace=True)
