"""An audit, as it is shown, printed as JSON and saved."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from embedstore.core import Artifact, Space
from embedstore.errors import InputError, StoreError, counted
from pcbm.audit.coverage import Gap
from pcbm.audit.findings import Finding
from pcbm.audit.labels import LabelIssue
from pcbm.audit.notebook import Thumbnails, findings_html
from pcbm.subjects.subject import SubjectKind

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Audit:
    """Where a model fails on a dataset.

    Attributes:
        name: what the audit is saved as, or None.
        subject: the name of the model, checkpoint or table that was audited.
        subject_kind: "head", "pcbm" or "predictions".
        dataset, splits, items: what it was audited on.
        scores: for each split, the number of items and the share that the subject gets right.
        describer: the backbone that put words to the items, or None where no words could reach them.
        described: how many items it described.
        findings: confirmed ones, the worst first, and then leads that could not be confirmed.
        gaps: settings that a class always comes with, so that the data cannot tell whether they matter.
        label_issues: doubtful labels, the most doubtful first.
        duplicates: pairs of ids of near-identical items in different splits.
        tests: how many tests the confirmations allow for.
        notes: what the audit could not check, and why.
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
    boundaries: np.ndarray = field(repr=False)  # findings × (dim + 1): where each slice of words begins, in `space`
    thumbnails: Thumbnails | None = field(default=None, repr=False)  # from its store, for a notebook

    def __repr__(self) -> str:
        return f"Audit({self.name!r} of {self.subject!r}, {counted(len(self.confirmed), 'confirmed finding')})"

    def _repr_html_(self) -> str:
        return findings_html(self.headline, self.findings, self.thumbnails)

    @property
    def confirmed(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.confirmed]

    @property
    def trusted(self) -> list[Finding]:
        """The findings that are confirmed, or that a person has corrected."""
        return [finding for finding in self.findings if finding.confirmed or finding.corrected]

    @property
    def worth_repairing(self) -> list[Finding]:
        """What a repair takes by default. Contexts come first: weight on a class's hard variety mostly fits its noise.

        Without a trusted finding the leads are tried. A remedy still has to prove itself on held-out items.
        """
        possible = [finding for finding in self.findings if finding.kind != "resembles"]
        confirmed = [finding for finding in possible if finding.confirmed]
        usual = [finding for finding in confirmed if finding.contextual] or confirmed
        return [finding for finding in self.findings if finding in usual or finding.corrected] or possible

    @property
    def likely_wrong_labels(self) -> list[LabelIssue]:
        return [issue for issue in self.label_issues if issue.doubt >= 0.5]

    @property
    def repairable(self) -> bool:
        """Whether it is saved, is of a model that can be fitted again, and has a slice to fit it for."""
        return bool(self.worth_repairing) and self.name is not None and self.subject_kind != "predictions"

    @property
    def headline(self) -> str:
        if self.confirmed:
            return f"{self.subject} does clearly worse on {counted(len(self.confirmed), 'slice')} of {self.dataset!r}."
        return f"No slice of {self.dataset!r} was confirmed on which {self.subject} does worse."

    def finding(self, number: int) -> Finding:
        if not 1 <= number <= len(self.findings):
            raise InputError(f"There is no finding {number}: the audit has {counted(len(self.findings), 'finding')}.")
        return self.findings[number - 1]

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
        }

    @classmethod
    def from_artifact(cls, saved: Artifact) -> Self:
        meta = saved.meta
        if meta.get("format") != FORMAT:
            raise StoreError(f"The audit {saved.name!r} has format {meta.get('format')}, not {FORMAT}. Upgrade pcbm.")
        fields = {name: value for name, value in meta.items() if name in cls.__dataclass_fields__}
        fields["findings"] = list(map(Finding.from_dict, meta["findings"]))
        fields["gaps"] = [Gap(gap["label"], gap["words"], gap["items"], gap["counterexamples"]) for gap in meta["gaps"]]
        fields["label_issues"] = [LabelIssue(**issue) for issue in meta["label_issues"]]
        fields["duplicates"] = list(map(tuple, meta["duplicates"]))
        return cls(**fields, name=saved.name, space=saved.space, boundaries=saved.arrays["boundaries"])
