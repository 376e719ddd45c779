"""How training rows become a `Bottleneck`: what is chosen on validation rows, and which solver then runs."""

from pcbm.model.fitting.dense import fit_probe
from pcbm.model.fitting.fit import add_residual, fit_bottleneck, refit
from pcbm.model.fitting.rows import Rows, Validation

__all__ = ["Rows", "Validation", "add_residual", "fit_bottleneck", "fit_probe", "refit"]
