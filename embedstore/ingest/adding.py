"""Adding a few new items to a large dataset, in a time that depends on the few."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.storage.items import ItemTable, with_column

LARGE_ITEMS = 5_000  # a smaller dataset is written whole about as fast
_FEW = 0.05  # of the dataset's items


def as_addition(
    old: ItemTable, found: pa.Table, failed: Mapping[str, str], test_size: float, seed: int
) -> pa.Table | None:
    """The found rows with their splits, or None where they could change anything about a stored item."""
    if len(old) < LARGE_ITEMS or len(found) > _FEW * len(old):
        return None
    for column, others in (("id", list(failed)), ("content_hash", [])):
        values = pc.unique(pa.chunked_array([*found[column].chunks, pa.array(others, pa.string())]))
        if len(values) < len(found) + len(others) or pc.any(pc.is_in(old.rows[column], values)).as_py():
            return None
    new, given = ItemTable(found), found["given_split"].fill_null("train")
    if not test_size or "test" in old.given_splits:
        return with_column(found, "split", given)
    plain = new.given_splits <= {None, "train"} and found["group"].null_count == len(found)
    if plain and old.automatic_split and old.given_splits != {"val"} and set(new.label_counts) <= set(old.label_counts):
        return with_column(found, "split", np.where(_held_out(old, new, test_size, seed), "test", "train"))
    return None


def _held_out(old: ItemTable, new: ItemTable, test_size: float, seed: int) -> np.ndarray:
    """The new rows that keep each label's share of test rows. As in `holdout`, a row goes by its rarest label."""

    def stratum(labels: tuple[str, ...]) -> str | None:
        return min(labels, key=lambda label: (old.label_counts[label], label), default=None)

    sizes: dict[str, Counter[str | None]] = {"train": Counter(), "test": Counter()}
    for split, counts in sizes.items():
        for labels, count in old.label_set_counts(split).items():
            counts[stratum(labels)] += count
    members, labels_of_row = defaultdict(list), new.labels()
    for row in np.random.default_rng([seed, len(old)]).permutation(len(new)).tolist():
        members[stratum(labels_of_row[row])].append(row)
    held = np.zeros(len(new), bool)
    for label, rows in members.items():
        total = sizes["train"][label] + sizes["test"][label] + len(rows)
        held[rows[: max(round(test_size * total) - sizes["test"][label], 0)]] = True
    return held
