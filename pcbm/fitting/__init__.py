"""How training rows become a `Bottleneck`: what is chosen on validation rows, and which solver then runs."""

from pcbm.fitting.dense import fit_probe
from pcbm.fitting.fit import add_residual, fit_bottleneck, refit
from pcbm.fitting.rows import Rows, Validation

__all__ = ["Rows", "Validation", "add_residual", "fit_bottleneck", "fit_probe", "refit"]
