"""The rows on which a repair of a PCBM is replayed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from pcbm.audit.saved import column_regions, finding_regions, load_audit
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows
from pcbm.model.fitting.inputs import learnable
from pcbm.repairing.trials import Bench
from pcbm.subjects.targets import training_items

if TYPE_CHECKING:
    from embedstore import StoreLike


def balancing_rows(store: "StoreLike", model: FittedModel, options: Mapping[str, Any]) -> Rows:
    """A model's training rows, weighted as a repair weighted them, so that its edit can be replayed."""
    data = training_items(store, model)
    data = data.take(learnable(data))
    regions = column_regions(store, options.get("by", ()), data)
    if options.get("findings"):
        audit = load_audit(store, options["audit"])
        regions = [*finding_regions(store, audit, list(map(audit.finding, options["findings"])), data), *regions]
    truth = model.task_.encode(data.labels)
    bench = Bench.of(model.task_, data.vectors, truth, data.splits == "train", data.groups, regions, 0)
    weights = bench.balancing_weights(np.ones(len(data), bool)) if regions else np.ones(len(data))
    return model.rows(data, sample_weight=weights)
