"""An audit, as it is shown, printed as JSON and saved."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from embedstore.core import Artifact, Space
from embedstore.errors import InputError, StoreError, counted
from pcbm.audit.answers import Answers
from pcbm.audit.coverage import Gap
from pcbm.audit.findings import FEW_ITEMS, Finding
from pcbm.audit.labels import LabelIssue
from pcbm.audit.mistakes import Mistakes
from pcbm.core.frames import Columns, Library, frame
from pcbm.pages.rendering import data_uri, render_html
from pcbm.subjects.subject import SubjectKind

Thumbnails = Callable[[Sequence[str]], list[bytes | None]]
_IN_A_NOTEBOOK = 6  # findings
FORMAT = 2  # an audit of format 1 has no `keys` or `depths`


@dataclass(frozen=True, eq=False)
class Audit:
    """Where a model fails on a dataset.

    Attributes:
        name: what the audit is saved as, or None.
        subject: the name of the model, checkpoint or table that was audited.
        subject_kind: "head", "pcbm" or "predictions".
        dataset, splits, items: what it was audited on.
        scores: for each split, the number of items, the share that the subject gets right, and how many it has
            `seen`. A repaired model that has seen all the audited items is scored on the test split instead.
        describer: the backbone that put words to the items, or None where no words could reach them.
        described: how many items it described.
        findings: confirmed ones, the worst first, and then leads that could not be confirmed.
        gaps: settings that a class always comes with, so that the data cannot tell whether they matter.
        label_issues: doubtful labels, the most doubtful first.
        duplicates: pairs of ids of near-identical items in different splits.
        tests: how many tests the confirmations allow for.
        notes: what the audit could not check, and why.
        mistakes: each class's scores, the commonest confusions and some wrong items. None in an audit of format 1.
    """

    name: str | None
    subject: str
    subject_kind: SubjectKind
    dataset: str
    splits: list[str]
    items: int
    scores: dict[str, dict[str, float]]
    describer: str | None
    described: int
    findings: list[Finding]
    gaps: list[Gap]
    label_issues: list[LabelIssue]
    duplicates: list[tuple[str, str]]
    tests: int
    notes: list[str]
    space: Space = field(repr=False)
    boundaries: np.ndarray = field(repr=False)  # findings × (dim + 1): where each slice begins in `space`, for any item
    keys: np.ndarray = field(repr=False)  # of the audited items' ids
    depths: np.ndarray = field(repr=False)  # findings × those items: 0 or more inside; NaN to use the boundary
    mistakes: Mistakes | None = None
    thumbnails: Thumbnails | None = field(default=None, repr=False)  # from its store, for a notebook
    answers: Answers | None = field(default=None, repr=False)
    tabulate: "Callable[[Audit], Columns] | None" = field(default=None, repr=False)  # likewise from its store

    def __repr__(self) -> str:
        return f"Audit({self.name!r} of {self.subject!r}, {counted(len(self.confirmed), 'confirmed finding')})"

    def _repr_html_(self) -> str:
        sides = [side for finding in self.findings[:_IN_A_NOTEBOOK] for side in finding.sides]
        pictures = pictures_of((id for side in sides for id in side.examples), self.thumbnails)
        return render_html("pcbm.audit", "findings.html", headline=self.headline, sides=sides, pictures=pictures)

    @property
    def confirmed(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.confirmed]

    @property
    def trusted(self) -> list[Finding]:
        """The findings that are confirmed, or that a person has corrected."""
        return [finding for finding in self.findings if finding.confirmed or finding.corrected]

    @property
    def worth_repairing(self) -> list[Finding]:
        """What a repair starts from: the trusted findings and any shortcut, or else the leads."""
        possible = [finding for finding in self.findings if finding.kind != "resembles" or finding.corrected]
        trusted = [finding for finding in possible if finding.confirmed or finding.corrected]
        trusted += [one for one in possible if one not in trusted and (one.kind == "relies" or not trusted)]
        # A lesser slice of a few items cannot be learnt from, but as the worst one it would steer the choice.
        sizes = [sum(side.items for side in finding.sides) for finding in trusted]
        return [one for at, one in enumerate(trusted) if not at or one.corrected or sizes[at] >= FEW_ITEMS]

    @property
    def likely_wrong_labels(self) -> list[LabelIssue]:
        return [issue for issue in self.label_issues if issue.doubt >= 0.5]

    @property
    def repairable(self) -> bool:
        """Whether it is saved, is of a model that can be fitted again, and has a slice to fit it for."""
        return bool(self.worth_repairing) and self.name is not None and self.subject_kind != "predictions"

    @property
    def headline(self) -> str:
        if self.confirmed and self.confirmed[0].kind == "class":
            return f"{self.subject} is wrong on most items of {self.confirmed[0].subject} in {self.dataset!r}."
        if self.confirmed:
            return f"{self.subject} does clearly worse on {counted(len(self.confirmed), 'slice')} of {self.dataset!r}."
        return f"No slice of {self.dataset!r} was confirmed on which {self.subject} does worse."

    def finding(self, number: int) -> Finding:
        if not 1 <= number <= len(self.findings):
            raise InputError(f"There is no finding {number}: the audit has {counted(len(self.findings), 'finding')}.")
        return self.findings[number - 1]

    def to_frame(self, library: Library | None = None) -> Any:
        """A row for each audited item, in pandas, or else in the first of Polars and Arrow that is installed.

        The columns are `id`, `split`, `file`, `label`, `prediction`, `correct`, `margin` (the lead of the item's own
        class in logits, below zero for a mistake), `findings` (the numbers of those whose slice holds it),
        `label_doubt` (0 unless the label is among `label_issues`), `suggested_label`, and then the metadata.
        """
        if self.answers is None or self.tabulate is None:
            raise InputError("This audit did not keep the model's answer for each item. Run it again.")
        return frame(self.tabulate(self), library)

    def to_dict(self) -> dict[str, Any]:
        """What `pcbm audit --json` prints."""
        plain = ("subject", "subject_kind", "dataset", "splits", "items", "scores", "describer", "described")
        return {
            "audit": self.name,
            **{name: getattr(self, name) for name in (*plain, "tests", "notes")},
            "headline": self.headline,
            "findings": [finding.to_dict() for finding in self.findings],
            "gaps": [{**asdict(gap), "sentence": gap.sentence} for gap in self.gaps],
            "label_issues": list(map(asdict, self.label_issues)),
            "duplicates": list(map(list, self.duplicates)),
            "mistakes": self.mistakes and {**asdict(self.mistakes), "sentence": self.mistakes.sentence},
        }

    @classmethod
    def from_artifact(cls, saved: Artifact) -> Self:
        meta = saved.meta
        if meta.get("format") not in (1, FORMAT):
            raise StoreError(f"The audit {saved.name!r} has format {meta.get('format')}, not {FORMAT}. Upgrade pcbm.")
        fields = {name: value for name, value in meta.items() if name in cls.__dataclass_fields__}
        fields["findings"] = list(map(Finding.from_dict, meta["findings"]))
        fields["gaps"] = [Gap(gap["label"], gap["words"], gap["items"], gap["counterexamples"]) for gap in meta["gaps"]]
        fields["label_issues"] = [LabelIssue(**issue) for issue in meta["label_issues"]]
        fields["duplicates"] = list(map(tuple, meta["duplicates"]))
        fields["mistakes"] = meta.get("mistakes") and Mistakes.from_dict(meta["mistakes"])
        fields["keys"] = saved.arrays.get("keys", np.zeros(0, np.int64))
        fields["depths"] = saved.arrays.get("depths", np.zeros((len(meta["findings"]), 0), np.float16))
        fields["answers"] = Answers.from_saved(meta, saved.arrays)
        return cls(**fields, name=saved.name, space=saved.space, boundaries=saved.arrays["boundaries"])

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta = {name: value for name, value in self.to_dict().items() if name != "audit"} | {"format": FORMAT}
        more, arrays = self.answers.to_saved() if self.answers else ({}, {})
        return meta | more, {"boundaries": self.boundaries, "keys": self.keys, "depths": self.depths, **arrays}


def pictures_of(ids: Iterable[str], thumbnails: Thumbnails | None) -> dict[str, str]:
    """A data URI for each of these items that has a picture."""
    distinct = list(dict.fromkeys(ids))
    jpegs = zip(distinct, thumbnails(distinct), strict=True) if thumbnails else ()
    return {id: data_uri(jpeg, "image/jpeg") for id, jpeg in jpegs if jpeg}
