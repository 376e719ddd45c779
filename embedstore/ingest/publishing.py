"""The last step of an ingest: the dataset's next version, and what the user should know about it."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from embedstore.core.records import UPLOAD, Failure, Source
from embedstore.core.results import IngestResult
from embedstore.errors import InputError, counted, listing
from embedstore.feedback import note, warn
from embedstore.ingest import guards
from embedstore.ingest.cluster import RayEngine
from embedstore.ingest.intake import Intake
from embedstore.ingest.merging import Merged, as_addition, assign_splits, duplicates_that_differ, merge, with_new_hashes
from embedstore.readers.names import split_named
from embedstore.spelling import advice, option
from embedstore.storage import compaction
from embedstore.storage.catalog import DatasetRecord, SpaceRecord
from embedstore.storage.corrections import Corrections
from embedstore.storage.failures import DiskFullError
from embedstore.storage.items import ItemTable
from embedstore.storage.tables import Tables

ABSENT = "absent"  # the kind of the note about stored items that a source lacks


@dataclass(frozen=True)
class Policy:
    strict: bool = False
    prune: bool = False
    replace: bool = False
    retry_failed: bool = False
    seed: int | None = None  # None keeps the dataset's, as does `test_size`
    test_size: float | None = None
    engine: RayEngine | None = None  # None works in this process

    def __post_init__(self) -> None:
        if self.test_size is not None and not 0 <= self.test_size < 1:
            raise InputError(f"{option('test_size')} is a share from 0 to below 1, not {self.test_size}.")


def publish(tables: Tables, name: str, source: Source, intake: Intake, policy: Policy, named: bool) -> IngestResult:
    found = _without_undecodable(intake.finish(), intake)
    if not len(found) or intake.record is None:
        first = intake.failed[0]
        raise InputError(f"None of the {len(intake.failed):,} items can be read. {first.id!r}: {first.reason}")
    space, root = intake.record, source.root and os.path.abspath(source.root)  # noqa: PTH100 - keeps links

    with tables.database.writing():
        record, old = DatasetRecord(name, "", "", 0, [], space.space.modality, source.role, source.layout), None
        if name in tables.catalog.read().datasets:
            record, old = tables.dataset(name)
            old = with_new_hashes(old, found, intake.range.rescaled)
            if not (named or source.ready_vectors or root in (None, record.root)):
                guards.require_related(record, old, found)
        seed = record.seed if policy.seed is None else policy.seed
        test_size = record.test_size if policy.test_size is None else policy.test_size
        same_split = (seed, test_size) == (record.seed, record.test_size)
        share = test_size if record.role == "data" else 0
        spaces = sorted({*record.spaces, space.table})
        following = replace(record, spaces=spaces, root=root or record.root, seed=seed, test_size=test_size)

        added = None
        if old and same_split and not policy.prune:
            added = as_addition(old, found, intake.unusable, share, seed)
        if old and added is not None:
            _require_sound(tables, added, space, source)
            merged, items = Merged(added, absent=len(old)), tables.datasets.add(following, added)
        else:
            if old and not (policy.replace or policy.prune):
                guards.require_own_ids(name, old, found, space.table, source.name != name, source.layout == UPLOAD)
            corrections = Corrections(tables, name)
            merged = merge(old, found, intake.unusable, policy.prune, corrections.carried_into)
            complete = len(merged.rows) == len(found)
            ours = merged.rows if complete else merged.rows.filter(pc.is_in(merged.rows["id"], found["id"]))
            _require_sound(tables, ours, space, source)
            items = ItemTable(assign_splits(merged.rows, old if same_split else None, share, seed))
            with corrections.moving():
                tables.datasets.write(following, items)
        with suppress(DiskFullError):  # the items are saved, and their files can be merged later
            for table in (tables.vectors(space.table), tables.thumbnails, tables.media):
                table.tidy()
            compaction.tidy(tables.database, intake.memory.name)

    copies, imported = items.copies, intake.imported if source.ready_vectors else 0
    sides = pc.if_else(pc.equal(copies["split"], "val"), None, copies["split"])
    label_sets = pc.binary_join(copies["labels"], "|")
    result = IngestResult(
        dataset=name,
        backbone=space.space.name,
        items=len(items),
        embedded=intake.embedded,
        imported=imported,
        reused=len(found) - intake.embedded - imported,
        failed=sorted(intake.failed, key=lambda failure: failure.id),
        renamed=merged.renamed,
        removed=merged.removed,
        absent=merged.absent,
        labels=items.label_counts,
        splits=items.split_counts,
        automatic_split=items.automatic_split,
        in_train_and_test=duplicates_that_differ(copies, sides),
        under_two_labels=duplicates_that_differ(copies, label_sets) if record.role == "data" else [],
        groups_across_splits=items.groups_across_splits,
    )
    _report(result, merged, source, seed)
    _report_test_split(items, policy)
    if record.spaces and space.table not in record.spaces:
        remover = advice(cli=", or `embedstore remove` one", python=", or `remove` one")
        note(f"{name!r} now has {len(spaces)} backbones. Choose with {option('backbone')}{remover}.")
    return result


def _require_sound(tables: Tables, rows: pa.Table, space: SpaceRecord, source: Source) -> None:
    guards.require_vectors(tables, rows, space.table)
    if source.ready_vectors:
        guards.require_agreeing_imports(tables, rows, space)


def _without_undecodable(found: pa.Table, intake: Intake) -> pa.Table:
    """Only the first copy of some content is decoded, so the others fail here, with it."""
    if not intake.undecodable:
        return found
    copies = pc.is_in(found["content_hash"], pa.array(list(intake.undecodable)))
    for row in found.filter(copies).select(["id", "content_hash"]).to_pylist():
        intake.unusable[row["id"]] = row["content_hash"]
        intake.fail(Failure(row["id"], intake.undecodable[row["content_hash"]]))
    return found.filter(pc.invert(copies))


def _report(result: IngestResult, merged: Merged, source: Source, seed: int) -> None:
    if result.automatic_split:
        note(f"The source has no test split, so {result.splits['test']:,} items are held out as one (seed {seed}).")
        if split_named(source.name) == "test":
            remedy = f"For that, use {option('split', 'test')}."
            warn(f"The name {source.name!r} does not make its items the test split. {remedy}")
    if merged.relabelled:
        note(f"Changed the labels of {counted(merged.relabelled)}.")
    if merged.unlabelled:
        warn(
            f"{counted(merged.unlabelled)} lost all labels. Ingest the labelled source to undo that.", kind="unlabelled"
        )
    if result.absent:
        kept = f"Keeping {counted(result.absent, 'stored item')} that this source lacks."
        note(f"{kept} {option('prune', True)} removes such items.", kind=ABSENT)
    if leaks := result.in_train_and_test:
        warn(
            f"The same content is in train and test, which flatters scores: {listing(leaks[0])} (1 of {len(leaks):,}).",
            kind="leak",
        )
    if crossing := result.groups_across_splits:
        warn(
            f"The source's splits part the items of {counted(len(crossing), 'group')}: {listing(crossing, 3)}. "
            "Scores on those say little about a new group. To measure that, keep each group in one split.",
            kind="crossing",
        )
    if clashes := result.under_two_labels:
        warn(f"The same content has different labels: {listing(clashes[0])} (1 of {len(clashes):,}).", kind="clash")


def _report_test_split(items: ItemTable, policy: Policy) -> None:
    if items.automatic_split or "test" not in items.split_counts:
        return
    if policy.test_size is not None:
        warn(f"{option('test_size')} has no effect, because the dataset has a test split of its own.")
    trained, tested = (items.label_set_counts(split) for split in ("train", "test"))
    if any(trained) and set().union(*trained).isdisjoint(set().union(*tested)):
        warn(
            "No test item has a label that a training item has, so no model can be scored. "
            "Ingest the labelled part alone, and a test split is held out from it."
        )
