"""Saying so when a fit whose result is used stopped short. Fits that only rank settings need not."""

from embedstore.feedback import warn
from pcbm.solvers import Fit


def checked(fit: Fit, subject: str, advice: str) -> Fit:
    if not fit.converged:
        warn(f"The fit of {subject} stopped short of the optimum after {fit.iterations} steps. {advice}")
    return fit
