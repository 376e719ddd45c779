"""Where the modules of earlier releases are now."""

from embedstore.aliases import moved

MOVED = {
    **moved("pcbm", "pcbm.core", "bottleneck lineage standalone tasks"),
    **moved("pcbm", "pcbm.fitting", "blinding inputs"),
    **moved("pcbm", "pcbm.experiments", "reproduce scenarios toys"),
    **moved("pcbm.workflows", "pcbm.stored", "banks cards controls data domain evidence examples large mapping"),
    **moved("pcbm.workflows", "pcbm.stored", "measuring models original overlap targets"),
    "pcbm.editing.halves": "pcbm.core.halves",
    "pcbm.editing.zeroing": "pcbm.editing.methods.zeroing",
    "pcbm.editing.paired": "pcbm.stats.paired",
    "pcbm.metrics": "pcbm.stats.metrics",
    "pcbm.saving": "pcbm.stored.saving",
    "pcbm.study": "pcbm.experiments.study.choices",
    "pcbm.workflows.answers": "pcbm.experiments.study.answers",
    "pcbm.workflows.scenario": "pcbm.experiments.scenarios.workflow",
    "pcbm.workflows.study": "pcbm.experiments.study.workflow",
}
