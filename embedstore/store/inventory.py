"""What a store holds, as plain data."""

from embedstore.core.results import DatasetEntry, DatasetInfo, SavedEntry, StoreInfo
from embedstore.resolve.choices import labelled, spaces_in_use
from embedstore.storage.tables import Tables


def datasets(tables: Tables, only: str | None = None) -> list[DatasetInfo]:
    found = []
    contents = tables.catalog.require()
    for name, listed in contents.datasets.items():
        if only not in (None, name):
            continue
        record, items = tables.datasets.of(listed)
        spaces = contents.spaces if record is listed else tables.catalog.read().spaces
        found.append(
            DatasetInfo(
                name=name,
                items=len(items),
                labels=items.label_counts,
                splits=items.split_counts,
                automatic_split=items.automatic_split,
                modality=record.modality,
                role=record.role,
                layout=record.layout,
                version=record.version,
                spaces=[spaces[table].space for table in record.spaces],
                with_media=int(items.rows["has_media"].to_numpy().sum()),
                given_splits=sorted(filter(None, items.given_splits)),
                multilabel=any(len(labels) > 1 for labels in items.label_set_counts()),
            )
        )
    return found


def info(tables: Tables) -> StoreInfo:
    spaces = {name: record.space for name, record in labelled(spaces_in_use(tables.catalog.require())).items()}
    names = {space: name for name, space in spaces.items()}
    return {
        "format": tables.catalog.require().format,
        "datasets": [
            _entry(dataset, [names.get(space, space.name) for space in dataset.spaces]) for dataset in datasets(tables)
        ],
        "backbones": [
            {
                "name": name,
                "modality": space.modality,
                "dim": space.dim,
                "fingerprint": space.fingerprint,
                "declared": space.declared,
            }
            for name, space in spaces.items()
        ],
        "banks": [
            {
                "name": bank.name,
                "size": len(bank.meta["names"]),
                "kind": bank.meta["origin"].get("kind"),
                "backbone": bank.space.name,
            }
            for bank in tables.artifacts.describe("bank")
        ],
        "models": _saved(tables, "model"),
        "audits": _saved(tables, "audit"),
    }


def _saved(tables: Tables, kind: str) -> list[SavedEntry]:
    return [{"name": saved.name, "backbone": saved.space.name} for saved in tables.artifacts.describe(kind)]


def _entry(dataset: DatasetInfo, backbones: list[str]) -> DatasetEntry:
    return {
        "name": dataset.name,
        "items": dataset.items,
        "labels": dataset.labels,
        "splits": dataset.splits,
        "automatic_split": dataset.automatic_split,
        "modality": dataset.modality,
        "role": dataset.role,
        "layout": dataset.layout,
        "version": dataset.version,
        "with_media": dataset.with_media,
        "backbones": backbones,
    }
