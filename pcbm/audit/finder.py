"""An audit's search from end to end, on arrays: every source of attributes, the test, and the words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from embedstore.feedback import track
from pcbm.audit.carrying import boundary_of, completed
from pcbm.audit.cases import Cases
from pcbm.audit.evidence import FEWEST_IN_SLICE, Evidence
from pcbm.audit.findings import Finding
from pcbm.audit.lexicon import Descriptions
from pcbm.audit.search import Cause, find_causes, merit
from pcbm.audit.sources.conditions import column_attributes, depths_of, measure_attributes
from pcbm.audit.sources.contrasts import contrast_attributes, shifts
from pcbm.audit.sources.modes import View, with_class_rates
from pcbm.audit.wording import Wording, whole_classes

_MOST_SHIFTS = 2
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
    columns: Mapping[str, Sequence[Any]]
    measures: Mapping[str, np.ndarray]
    descriptions: Descriptions | None = None  # where words can be trusted
    other_view: tuple[np.ndarray, np.ndarray] | None = None  # a mask, and those items' vectors from another model


def find(all_cases: Sequence[Cases], items: Items) -> tuple[list[Found], int]:
    """The findings in order and numbered, with the number of tests that they allow for."""
    searched, found, tests = items.searched, list[Found](), 0
    rows = np.flatnonzero(searched).tolist()
    columns = {
        name: values if searched.all() else [values[row] for row in rows] for name, values in items.columns.items()
    }
    measured = list(measure_attributes({name: values[searched] for name, values in items.measures.items()}))
    contrasts = list(contrast_attributes(items.descriptions)) if items.descriptions else []
    known, vectors = items.other_view or (searched, items.vectors[searched])
    nowhere, everywhere = np.full(len(searched), np.nan), np.zeros(items.vectors.shape[1] + 1, np.float32)

    for cases in track(all_cases, "Searching") if len(all_cases) > 1 else all_cases:
        found += [Found(one, np.inf, nowhere, everywhere) for one in whole_classes(cases, items.ids)]
        sample = cases.take(searched)
        if sample.hard.sum() < FEWEST_IN_SLICE:
            continue
        by_column, tried = column_attributes(sample, columns)
        view = View.of(sample, known[searched], vectors, independent=items.other_view is not None)
        others = [
            *measured,
            *(replace(one, depths=with_class_rates(sample, one.depths[searched])) for one in contrasts),
        ]
        shifted = shifts(cases, items.descriptions) if items.descriptions else []
        shifted = [(replace(one, depths=one.depths[searched]), sides) for one, sides in shifted]
        others += [one for one, _ in shifted]
        half = items.half[searched]
        causes, count = find_causes(sample, [*by_column, *others], view, half, tried + len(others), len(all_cases))
        found += [_located(cause, cases, items) for cause in causes]
        for attribute, sides in shifted[:_MOST_SHIFTS]:
            lead = Evidence(attribute, sides, strength=0, p_value=1, among=1, excess=0)
            located = _located(Cause(lead, False, [], None, np.zeros(len(sample), bool)), cases, items)
            found += [located] if _is_news(located.finding, found) else []
        tests = max(tests, count)

    found.sort(key=lambda one: (not one.finding.confirmed, one.finding.kind == "resembles", -one.merit))
    return [replace(one, finding=one.finding.numbered(at)) for at, one in enumerate(found, 1)], tests


def _is_news(lead: Finding, found: Sequence[Found]) -> bool:
    """A shift between the splits is worth a lead where it costs mistakes, has a name, and no finding has said it."""
    said = {(side.subject, side.where) for one in found for side in one.finding.sides}
    return lead.error_rate > lead.other_error_rate and not lead.wordless and (lead.subject, lead.where) not in said


def _located(cause: Cause, cases: Cases, items: Items) -> Found:
    attribute, depths = cause.evidence.attribute, np.full(len(cases), np.nan, np.float32)
    depths[items.searched] = attribute.depths
    if attribute.rules is not None and attribute.source == "metadata":
        depths = depths_of(attribute.rules[0], items.columns[attribute.rules[0].name])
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
