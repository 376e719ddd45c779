"""An audit's search from end to end, on arrays: every source of attributes, the test, and the words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from embedstore.feedback import track
from pcbm.audit.attributes import FEWEST_IN_SLICE, Attribute
from pcbm.audit.carrying import boundary_of, completed
from pcbm.audit.cases import Cases
from pcbm.audit.evidence import Evidence
from pcbm.audit.findings import Finding
from pcbm.audit.lexicon import Descriptions
from pcbm.audit.search import Cause, find_causes, merit
from pcbm.audit.sources.conditions import column_attributes, depths_of, measure_attributes
from pcbm.audit.sources.contrasts import contrast_attributes, shifts
from pcbm.audit.sources.modes import View, with_class_rates
from pcbm.audit.wording import Wording, whole_classes

DEEPEST = 1000.0  # log-odds; they are stored as float16


@dataclass(frozen=True, eq=False)
class Found:
    """A finding, and where its slice lies."""

    finding: Finding
    merit: float
    depths: np.ndarray  # of the audited items; NaN where the boundary or a rule says it all
    boundary: np.ndarray


@dataclass(frozen=True, eq=False)
class Items:
    """All that is known of the audited items."""

    ids: np.ndarray
    vectors: np.ndarray  # the subject's own
    searched: np.ndarray  # marks a sample, in a large dataset
    half: np.ndarray  # marks a half that has whole groups
    columns: Mapping[str, Sequence[Any]]  # of the searched items
    measures: Mapping[str, np.ndarray]  # each a number for an item, or a vector, such as a clip's timbre
    descriptions: Descriptions | None = None  # where words can be trusted
    other_view: tuple[np.ndarray, np.ndarray] | None = None  # a mask, and those items' vectors from another model
    whole_column: Callable[[str], Sequence[Any]] | None = None  # for every item; read only for a confirmed finding


def find(all_cases: Sequence[Cases], items: Items) -> tuple[list[Found], int]:
    """The findings in order and numbered, with the number of tests that they allow for."""
    searched, found, tests = items.searched, list[Found](), 0
    measured = list(measure_attributes({name: one[searched] for name, one in items.measures.items() if one.ndim == 1}))
    profiles = [one[searched] for one in items.measures.values() if one.ndim == 2]
    contrasts = list(contrast_attributes(items.descriptions)) if items.descriptions else []
    known, vectors = items.other_view or (searched, items.vectors[searched])
    nowhere, everywhere = np.full(len(searched), np.nan), np.zeros(items.vectors.shape[1] + 1, np.float32)

    for cases in track(all_cases, "Searching") if len(all_cases) > 1 else all_cases:
        found += [Found(one, np.inf, nowhere, everywhere) for one in whole_classes(cases, items.ids)]
        sample = cases.sample(searched)
        # A model that makes no mistake may still be unsure of a group. Of many labels, few would repay that search.
        if (sample.doubting() if cases.of_label is None else sample).hard.sum() < FEWEST_IN_SLICE:
            continue
        by_column, tried = column_attributes(sample, items.columns)
        view = View.of(sample, known[searched], vectors, independent=items.other_view is not None)
        others = [
            *measured,
            *(one for profile in profiles for one in _clusters(sample, profile)),
            *(replace(one, depths=with_class_rates(sample, one.depths[searched])) for one in contrasts),
        ]
        shifted = shifts(cases, items.descriptions) if items.descriptions else []
        shifted = [(replace(one, depths=one.depths[searched]), sides) for one, sides in shifted]
        others += [one for one, _ in shifted]
        half = items.half[searched]
        causes, count = find_causes(sample, [*by_column, *others], view, half, tried + len(others), len(all_cases))
        named = np.zeros(len(sample), bool)
        for cause in causes:
            one = _located(cause, cases.doubting() if cause.by_doubt else cases, items)
            lopsided = cause.by_doubt and cause.evidence.attribute.source != "cluster" and one.finding.kind != "relies"
            if not lopsided and not _repeats(one.finding, found):
                found.append(one)
                named |= cause.evidence.holds(sample) & (not one.finding.wordless)
        found += [one for one in _shift_leads(shifted, named, cases, items) if not _repeats(one.finding, found)]
        tests = max(tests, count)

    found.sort(key=lambda one: (not one.finding.confirmed, one.finding.kind == "resembles", -one.merit))
    return [replace(one, finding=one.finding.numbered(at)) for at, one in enumerate(found, 1)], tests


def _clusters(cases: Cases, profiles: np.ndarray) -> Iterator[Attribute]:
    known = ~np.isnan(profiles[:, 0])
    if known.any():
        yield from View.of(cases, known, profiles[known] - profiles[known].mean(axis=0), independent=True).clusters()


def _repeats(finding: Finding, earlier: Sequence[Found]) -> bool:
    """The other side of an earlier shortcut can turn up again through a related attribute."""
    said = {(side.subject, side.where) for one in earlier for side in one.finding.sides if not side.wordless}
    return (finding.subject, finding.where) in said


def _shift_leads(
    shifted: Sequence[tuple[Attribute, np.ndarray]], named: np.ndarray, cases: Cases, items: Items
) -> Iterator[Found]:
    """A shift between the splits is a lead where it costs mistakes, unless named findings already hold its items."""
    sample = cases.take(items.searched)
    for attribute, sides in shifted:
        evidence = Evidence(attribute, sides, strength=0, p_value=1, among=1, excess=0)
        if named[evidence.holds(sample)].mean() < 0.5:
            lead = _located(Cause(evidence, False, [], None, named), cases, items)
            if not lead.finding.wordless and any(one.error_rate > one.other_error_rate for one in lead.finding.sides):
                yield replace(lead, merit=np.inf)  # the shift itself is sure, which no other lead is


def _located(cause: Cause, cases: Cases, items: Items) -> Found:
    attribute, depths = cause.evidence.attribute, np.full(len(cases), np.nan, np.float32)
    depths[items.searched] = attribute.depths
    if attribute.rules is not None and attribute.source == "metadata" and cause.confirmed and items.whole_column:
        depths = depths_of(attribute.rules[0], items.whole_column(attribute.rules[0].name))
    explained = np.zeros(len(cases), bool)
    explained[items.searched] = cause.explained
    finding, depths = Wording(cases, items.ids, items.descriptions, items.half, explained).finding(cause, depths)
    if finding.wordless and cause.plainer is not None:
        located = _located(replace(cause, evidence=cause.plainer, plainer=None), cases, items)
        return replace(located, merit=merit(cause.evidence))
    boundary = np.zeros(items.vectors.shape[1] + 1, np.float32)
    if attribute.rules is not None:
        return Found(finding, merit(cause.evidence), np.full(len(cases), np.nan), boundary)
    boundary = boundary_of(cases.classes, items.vectors, depths)
    depths = completed(cases, items.vectors, depths, boundary).clip(-DEEPEST, DEEPEST)
    return Found(finding, merit(cause.evidence), depths, boundary)
