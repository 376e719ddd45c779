from .audit.findings import Finding
from .audit.result import Audit
from .core.bottleneck import Explanation
from .editing.edit import Edit
from .model import PCBM
from .stored.audits import load_audit
from .stored.models import load, save
from .workflows.audit import audit_model
from .workflows.check import Checked, check
from .workflows.compare import Compared, compare
from .workflows.correct import Corrected, correct_slice
from .workflows.edit import Edited, edit
from .workflows.evaluate import Evaluation, evaluate
from .workflows.export import export_checkpoint, export_model
from .workflows.predict import predict
from .workflows.repair import Repaired, repair
from .workflows.train import Trained, train

__version__: str
__all__ = [
    "PCBM",
    "Audit",
    "Checked",
    "Compared",
    "Corrected",
    "Edit",
    "Edited",
    "Evaluation",
    "Explanation",
    "Finding",
    "Repaired",
    "Trained",
    "audit_model",
    "check",
    "compare",
    "correct_slice",
    "edit",
    "evaluate",
    "export_checkpoint",
    "export_model",
    "load",
    "load_audit",
    "predict",
    "repair",
    "save",
    "train",
]
