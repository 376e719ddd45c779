"""Which column of a manifest holds what."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from embedstore.errors import InputError, listing, quoted
from embedstore.feedback import note, warn
from embedstore.media import modality_of
from embedstore.readers.codes import code
from embedstore.readers.names import key, split_named
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables import Table, as_flag
from embedstore.spelling import option

# As keys. The role's own name wins over the others; two of the others are ambiguous.
SYNONYMS = {
    "path": "path paths file files filename filenames filepath fullpath relativepath relpath fname image images img "
    "imagepath imgpath imagefile imagefilename imgfilename imagename photo picture audio audiopath audiofile "
    "audiofilename clip sound wav",
    "id": "id ids itemid imageid imgid clipid sampleid uid identifier",
    "label": "label labels class classes classname classlabel labelname category categories target targets tag tags "
    "finelabel groundtruth y",
    "split": "split splits set subset partition usage phase stage datasplit traintest dataset",
    "group": "group groups groupid patient patientid subject subjectid speaker speakerid lesionid",
}
KNOWN_NAMES = frozenset(name for names in SYNONYMS.values() for name in names.split())
COLUMN_OPTIONS = (
    *("path_column", "id_column", "label_column", "split_column", "group_column", "label_separator"),
    *("unlabelled", "test_fold", "label_names", "split_names", "uncertain"),
)

_UNNAMED = re.compile(r"column \d+|Unnamed: \d+|__index_level_\d+__")
_NEVER_LABELS = (
    *("fold", "attributes", "absent", "boxes", "note", "notes", "remark", "remarks", "comment", "comments"),
    *("width", "height", "duration", "url", "license", "licence"),
)


@dataclass(frozen=True)
class Columns:
    path: str | None
    id: str | None
    split: str | None
    group: str | None
    labels: tuple[str, ...]  # hold the labels' names
    flags: tuple[str, ...]  # or else each of these is a label, and holds 0 or 1
    fold: str | None  # decides the split, if a test fold is given
    others: tuple[str, ...]  # kept as metadata


def assign_columns(table: Table, options: ReadOptions, *, needs_files: bool, needs_labels: bool = True) -> Columns:
    """Go by the user's word, then by usual names, then by content. Where two readings are likely, ask."""
    picker = _Picker(table, options)
    path = picker.pick("path", options.path_column, _has_files if not needs_files else None)
    if path is None and options.path_column is None:
        path = picker.by_content("path", _has_files)
    identifier = picker.pick("id", options.id_column)
    if needs_files and path is None:
        if identifier is None:
            raise InputError(
                f"No column of {table.path} names files. Its columns are {listing(table.columns)}. "
                f"Name one with {option('path_column')}, and check {option('delimiter')} and {option('header_line')}."
            )
        path = identifier
    split = picker.pick("split", options.split_column, _has_splits)
    if split is None and options.split_column is None:
        split = picker.by_content("split", _has_several_splits) or picker.coded_split()
    group = picker.pick("group", options.group_column)
    if group and options.group_column is None and not key(group).startswith("group"):
        note(
            f"{table.path.name}: items with the same {quoted(group)} stay in one split. "
            f"{option('group_column')} changes that."
        )
    labels, flags = ((), ()) if options.unlabelled else picker.labels(options.label_column, needs_labels)
    fold = table.require("fold") if options.test_fold else None
    used = {path, identifier, split, *labels, *flags}
    if group and key(group) in ("group", "groups"):  # a speaker or a patient is metadata too, to slice by
        used.add(group)
    others = tuple(column for column in table.columns if column not in used)
    return Columns(path, identifier, split, group, labels, flags, fold, others)


def naming_columns(table: Table) -> list[str]:
    """The columns that could say which item a row is about."""
    usual = f"{SYNONYMS['id']} {SYNONYMS['path']}".split()
    return [column for column in table.columns if key(column) in usual or _has_files(table.sample.text(column)[:50])]


class _Picker:
    """Hands out each column once. Those that the user named are never handed out for anything else."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table = table
        given = [options.path_column, options.id_column, options.split_column, options.group_column]
        taken = {table.require(name) for name in given if name} | set(self._expand(options.label_column))
        self._free = [column for column in table.columns if column not in taken]

    def pick(self, role: str, given: str | None, fits: Callable[[list[str]], bool] | None = None) -> str | None:
        if given is not None:
            return self._table.require(given) if given else None  # an empty name says that there is no such column
        found = [column for column in self._free if key(column) in (role, f"{role}s")]
        if not found:
            synonyms = set(SYNONYMS[role].split()) - ({"y"} if self._table.find("x") else set())
            found = [column for column in self._free if key(column) in synonyms]
            found = [column for column in found if fits is None or fits(self._filled(column))]
        if role == "path" and len(found) > 1:
            found = [column for column in found if _has_files(self._filled(column))] or found
        return self._take(role, found)

    def by_content(self, role: str, fits: Callable[[list[str]], bool]) -> str | None:
        unclaimed = [column for column in self._free if key(column) not in KNOWN_NAMES]
        column = self._take(role, [column for column in unclaimed if fits(self._filled(column))])
        if column:
            note(f"{self._table.path.name}: taking each item's {role} from {quoted(column)}.")
        return column

    def coded_split(self) -> str | None:
        """Not `train`, which may be a label, `is_valid`, which may describe the file, or a tumour's `stage`."""
        names = ("istrain", "istraining", "istest", "partition", "datasplit", "traintest")
        found = [column for column in self._free if key(column) in names and 0 < len(set(self._filled(column))) <= 10]
        column = self._take("split", found)
        if column:
            note(f"{self._table.path.name}: taking each item's split from {quoted(column)}.")
        return column

    def labels(self, given: str | Sequence[str] | None, needed: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The columns that name labels, and those that mark one label each."""
        named = tuple(self._expand(given))
        if named:
            cells = [cell for column in named for cell in self._filled(column)]
            are_flags = len(named) > 1 and not self._is_ragged(named) and (not cells or _has_flags(cells, share=0.5))
            return ((), named) if are_flags else (named, ())
        label = self.pick("label", None)
        return ((label,), ()) if label else self._labels_by_content(needed)

    def _labels_by_content(self, needed: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
        name = self._table.name or self._table.path.name
        rest = [column for column in self._free if key(column) not in _NEVER_LABELS and self._filled(column)]
        if self._table.has_header:
            rest = [column for column in rest if not _UNNAMED.fullmatch(column)]
        elif len(self._free) > 1 and self._is_ragged(self._free):
            longest = max(
                (list(filter(None, row)) for row in zip(*map(self._table.sample.text, self._free), strict=True)),
                key=len,
            )
            warn(
                f"{name} has no header, so everything after a path is read as labels, such as {listing(longest)}. "
                "If these are words of one label, put it in quotes."
            )
            return tuple(self._free), ()
        elif len(rest) == 1:
            note(f"{name} has no header: taking each item's label from {quoted(rest[0])}.")
            return (rest[0],), ()
        if not rest:
            return (), ()
        if len(rest) > 1 and all(_has_flags(self._filled(column)) for column in rest):
            # A label that no early row has may be an empty column so far.
            flags = [c for c in self._free if c in rest or not (self._filled(c) or _is_no_label(c))]
            note(f"{name}: reading one 0/1 column per label: {listing(flags)}.")
            return (), tuple(flags)
        if not needed:
            warn(
                f"{name} has no column of labels, so {listing(rest)} is kept as metadata. "
                f"To take the labels from a column, name it with {option('label_column')}."
            )
            return (), ()
        raise InputError(
            f"Cannot tell where {self._table.path} has its labels, among {listing(rest)}. Name the column with "
            f"{option('label_column')} (FIRST..LAST for several), or pass {option('unlabelled', True)}."
        )

    def _is_ragged(self, columns: Sequence[str]) -> bool:
        """Whether these columns are really lists of different lengths: without a header, and without gaps."""
        if self._table.has_header:
            return False
        filled = {tuple(bool(cells[column]) for column in columns) for _, cells in self._table}
        return len(filled) > 1 and all(list(row) == sorted(row, reverse=True) for row in filled)

    def _expand(self, given: str | Sequence[str] | None) -> list[str]:
        columns: list[str] = []
        for name in [given] if isinstance(given, str) else given or ():
            if ".." in name and name not in self._table.columns:
                ends = sorted(self._table.columns.index(self._table.require(end)) for end in name.split("..", 1))
                columns += self._table.columns[ends[0] : ends[1] + 1]
            else:
                columns.append(self._table.require(name))
        return list(dict.fromkeys(columns))

    def _take(self, role: str, found: list[str]) -> str | None:
        if len(found) > 1:
            raise InputError(
                f"More than one column of {self._table.path} could be the {role}: {listing(found)}. "
                f"Name one with {option(f'{role}_column')}."
            )
        self._free = [column for column in self._free if column not in found]
        return found[0] if found else None

    def _filled(self, column: str) -> list[str]:
        return [cell for cell in self._table.sample.text(column) if cell]


def _is_no_label(column: str) -> bool:
    return key(column) in _NEVER_LABELS or bool(_UNNAMED.fullmatch(column))


def _has_files(cells: list[str]) -> bool:
    return sum(modality_of(cell) is not None for cell in cells) > len(cells) / 2


def _has_splits(cells: list[str]) -> bool:
    return any(split_named(cell) for cell in set(cells)) and (len(set(cells)) <= 5)


def _has_several_splits(cells: list[str]) -> bool:
    splits = {split_named(cell) for cell in set(cells)}
    return len(splits) > 1 and None not in splits


def _has_flags(cells: list[str], share: float = 0.75) -> bool:
    """Most will do: the odd cell is then reported with its line."""
    return sum(as_flag(cell) is not None or code(cell) == "-1" for cell in cells) > share * len(cells)
