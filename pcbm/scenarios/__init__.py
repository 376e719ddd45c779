"""MetaShift-style experiments: a class is trained in one context and tested outside it."""

from pcbm.scenarios.shifts import Scenario, Shift
from pcbm.scenarios.tables import Run, Spread, Summary, run_methods, summarise

__all__ = ["Run", "Scenario", "Shift", "Spread", "Summary", "run_methods", "summarise"]
