from .audit.correct import Corrected, correct_slice
from .audit.findings import Finding
from .audit.result import Audit
from .audit.saved import load_audit
from .audit.workflow import audit_model
from .collecting.adding import Added, add_collected
from .collecting.result import Candidate, Collected
from .collecting.workflow import collect
from .concepts.cards import concept_cards
from .concepts.evidence import Evidence
from .concepts.saliency.heat_maps import heat_maps
from .concepts.saliency.workflow import saliency
from .core.bottleneck import Explanation
from .core.lineage import HistoryEntry, Lineage, Results
from .editing.workflow import Edited, edit
from .model.edits.edit import Edit
from .model.estimator import PCBM
from .notebook.cache import cache_store
from .notebook.diagnosis import Diagnosis, RepairedModel, diagnose
from .notebook.jobs import check, compare, evaluate, train
from .repairing.checkpoint import export_checkpoint
from .repairing.result import Repaired
from .repairing.workflow import repair
from .reporting.page import report_page
from .reporting.workflow import report
from .scoring.check import Checked
from .scoring.compare import Compared
from .scoring.evaluate import Evaluation
from .scoring.predict import predict
from .stats.slices import Slice, SliceChange, SliceChanges, Slices, SliceScore
from .subjects.models import load, save
from .training.export import export_model
from .training.naming import rename_concept
from .training.workflow import Trained

__version__: str
__all__ = [
    "PCBM",
    "Added",
    "Audit",
    "Candidate",
    "Checked",
    "Collected",
    "Compared",
    "Corrected",
    "Diagnosis",
    "Edit",
    "Edited",
    "Evaluation",
    "Evidence",
    "Explanation",
    "Finding",
    "HistoryEntry",
    "Lineage",
    "Repaired",
    "RepairedModel",
    "Results",
    "Slice",
    "SliceChange",
    "SliceChanges",
    "SliceScore",
    "Slices",
    "Trained",
    "add_collected",
    "audit_model",
    "cache_store",
    "check",
    "collect",
    "compare",
    "concept_cards",
    "correct_slice",
    "diagnose",
    "edit",
    "evaluate",
    "export_checkpoint",
    "export_model",
    "heat_maps",
    "load",
    "load_audit",
    "predict",
    "rename_concept",
    "repair",
    "report",
    "report_page",
    "saliency",
    "save",
    "train",
]
