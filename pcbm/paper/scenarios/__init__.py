"""MetaShift-style experiments: a class is trained in one context and tested outside it."""

from pcbm.paper.scenarios.shifts import Scenario, Shift
from pcbm.paper.scenarios.tables import Average, Run, Summary, run_methods, summarise

__all__ = ["Average", "Run", "Scenario", "Shift", "Summary", "run_methods", "summarise"]
