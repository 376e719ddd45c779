from .core.bottleneck import Explanation
from .editing.edit import Edit
from .model import PCBM
from .stored.models import load, save
from .workflows.edit import Edited, edit
from .workflows.evaluate import Evaluation, evaluate
from .workflows.export import export_model
from .workflows.predict import predict
from .workflows.train import Trained, train

__version__: str
__all__ = [
    "PCBM",
    "Edit",
    "Edited",
    "Evaluation",
    "Explanation",
    "Trained",
    "edit",
    "evaluate",
    "export_model",
    "load",
    "predict",
    "save",
    "train",
]
