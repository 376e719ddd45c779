"""An audit's findings and metadata columns as the targets of a repair, among any items."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from embedstore.core import Embeddings
from embedstore.errors import InputError, quoted
from pcbm.audit.attributes import is_shared
from pcbm.audit.findings import Finding
from pcbm.audit.result import Audit
from pcbm.audit.saved import finding_depths, load_audit, regions_of
from pcbm.core.tasks import Task
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows
from pcbm.model.fitting.inputs import learnable
from pcbm.repairing.problems import Target, balancing_weights, problems_of
from pcbm.stats.cells import Region
from pcbm.subjects.columns import read_column
from pcbm.subjects.targets import training_items

if TYPE_CHECKING:
    from embedstore import StoreLike

_MOST_VALUES = 200


def finding_target(store: "StoreLike", audit: Audit, finding: Finding, task: Task, data: Embeddings) -> Target:
    """Every class is judged on both sides, since a remedy may cost it on either."""
    depths = np.nan_to_num(finding_depths(store, audit, finding, data), nan=-np.inf)
    inside, truth = depths >= 0, task.encode(data.labels)
    label = task.index(finding.label) if task.kind == "multilabel" and finding.label else None
    classes = truth.argmax(axis=1) if label is None else truth[:, label].astype(np.intp)
    own, where = regions_of(finding, depths), "all" if finding.kind == "class" else finding.where
    labels = task.classes if label is None else [task.classes[label]]
    sides, covered = (False, True) if task.kind == "multilabel" else (False,), {(one.label, one.absent) for one in own}
    others = [
        Region(name, where, inside, absent)
        for name, absent in product(labels, sides)
        if covered.isdisjoint([(name, absent), (None, absent)])
    ]
    shares = np.column_stack([expit(-depths), expit(depths)])
    return Target(shares, [*own, *others], is_shared(classes, inside, ~inside), label, finding.number)


def column_targets(store: "StoreLike", columns: Sequence[str], task: Task, data: Embeddings) -> list[Target]:
    """One target, whose values are the combinations of those in these metadata columns."""
    if not columns:
        return []
    ids = data.ids.tolist()
    named = [[f"{column} = {value}" for value in read_column(store, data.dataset, ids, column)] for column in columns]
    distinct, codes = np.unique(list(map(", ".join, zip(*named, strict=True))), return_inverse=True)
    if len(distinct) > _MOST_VALUES:
        raise InputError(
            f"{', '.join(map(quoted, columns))} has {len(distinct):,} values, too many to balance. Choose another "
            f"column, or cut numbers into parts, as in {quoted(f'{columns[0]}:4')}."
        )
    shares, sides = codes[:, None] == np.arange(len(distinct)), (False, True)[: 1 + (task.kind == "multilabel")]
    regions = [
        Region(None, f"where {name}", shares[:, at], absent) for at, name in enumerate(distinct) for absent in sides
    ]
    return [Target(shares, regions)]


def balancing_rows(store: "StoreLike", model: FittedModel, options: Mapping[str, Any]) -> Rows:
    """A model's training rows, weighted as a repair weighted them, so that its edit can be replayed."""
    data, task = training_items(store, model), model.task_
    data = data.take(learnable(data))
    targets, everything = column_targets(store, options.get("by", ()), task, data), np.ones(len(data), bool)
    if options.get("findings"):
        audit = load_audit(store, options["audit"])
        targets = [
            *(finding_target(store, audit, audit.finding(one), task, data) for one in options["findings"]),
            *targets,
        ]
    apart = data.splits == "train" if options.get("apart") else ~everything
    problems = problems_of(task, task.encode(data.labels), targets, apart) if targets or "audit" in options else []
    return model.rows(data, sample_weight=balancing_weights(problems, everything))
