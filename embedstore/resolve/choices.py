"""Which dataset and backbone the user means, when they name some, all or none of it."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from embedstore import backbones
from embedstore.core.queries import Scope
from embedstore.core.spaces import Space
from embedstore.errors import EmbedstoreError, NotFoundError, SpaceMismatchError, listing, not_found, only_choice
from embedstore.spelling import advice
from embedstore.storage.catalog import Contents, SpaceRecord


def _ingest() -> str:
    return advice(cli="Add data with `embedstore ingest FOLDER`.", python="Add data with `store.ingest(folder)`.")


def spaces_of(contents: Contents, scope: Scope) -> list[Space]:
    """Every space that the scope leaves possible."""
    if scope.dataset is None:
        records = spaces_in_use(contents) if scope.backbone is None else [choose_space(contents, scope.backbone)]
    elif scope.backbone is None:
        records = [
            contents.spaces[table] for table in contents.datasets[choose_dataset(contents, scope.dataset)].spaces
        ]
    else:
        records = [choose(contents, scope.dataset, scope.backbone)[1]]
    return [record.space for record in records]


def spaces_in_use(contents: Contents) -> list[SpaceRecord]:
    """Leaves out spaces that only serve as a cache, such as the joint model behind a text map."""
    used = {table for dataset in contents.datasets.values() for table in dataset.spaces}
    return [record for table, record in contents.spaces.items() if table in used]


def labelled(records: Iterable[SpaceRecord]) -> dict[str, SpaceRecord]:
    """By name, with the fingerprint added where one spec has had several sets of weights."""
    records = list(records)
    names = [record.space.name for record in records]
    return {
        name if names.count(name) == 1 else f"{name}@{record.space.fingerprint}": record
        for name, record in zip(names, records, strict=True)
    }


def _named(contents: Contents, backbone: str | Space) -> list[SpaceRecord]:
    if isinstance(backbone, Space):
        return [record for record in contents.spaces.values() if record.space.matches(backbone)]
    spellings = {backbone}
    with suppress(EmbedstoreError):  # not a spec, though it may be a space's full name
        spellings.add(backbones.parse_spec(backbone).name)
    records = list(contents.spaces.values())
    exact = [
        record
        for record in records
        if spellings & {record.space.name, f"{record.space.name}@{record.space.fingerprint}", *record.stamps}
    ]
    return exact or [record for record in records if record.space.spec.name in spellings]


def spelled_out(contents: Contents, backbone: str) -> SpaceRecord | None:
    """The stored space for a name as `info` lists it, where that says more than a spec: `SPEC[int8]`, `SPEC@…`."""
    records = [record for record in contents.spaces.values() if backbone != record.space.spec.name]
    pinned = (record for record in records if backbone == f"{record.space.name}@{record.space.fingerprint}")
    named = (record for record in records if backbone == record.space.name)
    sharing = (record for record in records if backbone in record.stamps and backbone.endswith("]"))  # another head's
    return next(chain(pinned, named, sharing), None)


def choose_space(contents: Contents, backbone: str | Space | None) -> SpaceRecord:
    if isinstance(backbone, Space) and (record := contents.find(backbone)):
        return record
    candidates = labelled(spaces_in_use(contents) if backbone is None else _named(contents, backbone))
    if backbone is not None and not candidates:
        name = backbone.name if isinstance(backbone, Space) else backbone
        raise not_found("backbone", name, labelled(spaces_in_use(contents)), _ingest())
    return candidates[only_choice("backbone", candidates, _ingest())]


def choose_dataset(contents: Contents, dataset: str | None, among: Iterable[str] | None = None) -> str:
    if dataset is None:
        names = contents.datasets if among is None else among
        return only_choice("dataset", [name for name in names if contents.datasets[name].role == "data"], _ingest())
    if dataset not in contents.datasets:
        raise not_found("dataset", dataset, contents.datasets, _ingest())
    return dataset


def choose(contents: Contents, dataset: str | None, backbone: str | Space | None) -> tuple[str, SpaceRecord]:
    """A dataset and one of its spaces."""
    wanted = list(contents.spaces.values()) if backbone is None else _named(contents, backbone)
    if not wanted and isinstance(backbone, str):
        raise not_found("backbone", backbone, labelled(spaces_in_use(contents)), _ingest())
    tables = {record.table for record in wanted}
    fitting = [name for name, record in contents.datasets.items() if tables.intersection(record.spaces)]
    name = choose_dataset(contents, dataset, fitting or None)
    held = [contents.spaces[table] for table in contents.datasets[name].spaces]
    candidates = labelled(record for record in held if record.table in tables)
    if not candidates and backbone is not None:
        other = backbone if isinstance(backbone, Space) else wanted[0].space
        mine = listing(f"{record.space.name} ({record.space.fingerprint})" for record in held)
        raise SpaceMismatchError(
            f"Cannot mix spaces: the dataset {name!r} is in {mine}, not in {other.name} ({other.fingerprint}). "
            "Ingest it with that backbone too, or use its own."
        )
    if not candidates:
        raise NotFoundError(f"The dataset {name!r} has no vectors. Ingest it again.")
    return name, candidates[only_choice("backbone", candidates, _ingest())]
