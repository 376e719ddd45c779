"""What a store holds, as plain data."""

from dataclasses import dataclass
from typing import Any

from embedstore.core.records import Role
from embedstore.core.spaces import Modality, Space
from embedstore.resolve.choices import labelled, spaces_in_use
from embedstore.storage.catalog import FORMAT_VERSION
from embedstore.storage.tables import Tables


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    items: int
    labels: dict[str, int]
    splits: dict[str, int]
    automatic_split: bool
    modality: Modality
    role: Role
    layout: str
    version: int
    spaces: list[Space]
    with_media: int  # how many items have a file or stored bytes, and so a thumbnail


def datasets(tables: Tables) -> list[DatasetInfo]:
    found = []
    for name in tables.catalog.require().datasets:
        record, items = tables.dataset(name)
        spaces = tables.catalog.read().spaces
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
            )
        )
    return found


def info(tables: Tables) -> dict[str, Any]:
    spaces = {name: record.space for name, record in labelled(spaces_in_use(tables.catalog.require())).items()}
    names = {space: name for name, space in spaces.items()}
    return {
        "format": FORMAT_VERSION,
        "datasets": [
            {key: value for key, value in vars(dataset).items() if key != "spaces"}
            | {"backbones": [names.get(space, space.name) for space in dataset.spaces]}
            for dataset in datasets(tables)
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
        "models": [{"name": model.name, "backbone": model.space.name} for model in tables.artifacts.describe("model")],
    }
