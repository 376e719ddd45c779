"""The items that are worth labelling, and the files that hand them to a labeller."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from embedstore.io import Sheet
from pcbm.core.brief import brief
from pcbm.pages.files import check_destination, write

ID_COLUMN = "item_id"  # Label Studio's exports have an `id` of their own
SUFFIXES = (".csv", ".json")


@dataclass(frozen=True)
class Candidate:
    """An item of the pool.

    Attributes:
        finding: the finding whose slice more likely than not holds it, or None.
        suggested: the second opinion's label. In multi-label data, its labels joined by "|".
        predicted: the audited model's, likewise. None for a table of predictions.
        score: the estimated chance that the two disagree, times that of lying in the slice if one was asked for.
        file: its path from the name of the pool's folder on. None for a vector, or through a client.
    """

    id: str
    finding: int | None
    suggested: str
    predicted: str | None
    score: float
    file: str | None = None


@brief
@dataclass(frozen=True)
class Collected:
    """The items of a pool that would help an audited model most, the best first.

    Attributes:
        audit, dataset: what they are for.
        pool: the dataset that has them.
        classes, multilabel: the labels to choose from, and whether an item may have several.
        copies: how many items were left out as copies of the dataset's, or as members of its test items' groups.
    """

    audit: str | None
    dataset: str
    pool: str
    modality: str
    classes: list[str]
    multilabel: bool
    items: list[Candidate]
    copies: int
    notes: list[str]

    def save(self, path: str | Path) -> Path:
        """Write a .csv with an empty `label` column to fill in, or a .json of tasks for Label Studio."""
        check_destination(path := Path(path), SUFFIXES)
        is_table = path.suffix.lower() == ".csv"
        return write(path, as_csv(self.items, {}) if is_table else as_tasks(self.items, self.pool, self.modality))


def as_csv(items: Sequence[Candidate], labels: Mapping[str, Sequence[str]]) -> bytes:
    rows = [
        (one.id, "|".join(labels.get(one.id, ())), one.suggested, one.predicted, one.finding, one.score)
        for one in items
    ]
    return Sheet([ID_COLUMN, "label", "suggested", "predicted", "finding", "score"], rows).csv()


def as_tasks(items: Sequence[Candidate], pool: str, modality: str) -> bytes:
    """Label Studio's tasks, with each suggestion as a prediction. It serves the files from the pool's own folder."""

    def task(one: Candidate) -> dict[str, object]:
        choices = one.suggested.split("|") if one.suggested else []
        result = {"from_name": "label", "to_name": modality, "type": "choices", "value": {"choices": choices}}
        address = f"/data/local-files/?d={quote(one.file or f'{pool}/{one.id}', errors='replace')}"
        return {
            "data": {modality: address, ID_COLUMN: one.id, "finding": one.finding},
            "predictions": [{"model_version": "pcbm collect", "result": [result]}],
        }

    return json.dumps(list(map(task, items)), indent=1).encode()
