"""MetaShift-style experiments: a class is trained in one context and tested outside it."""

from pcbm.experiments.scenarios.shifts import Scenario, Shift
from pcbm.experiments.scenarios.tables import Average, Run, Summary, run_methods, summarise

__all__ = ["Average", "Run", "Scenario", "Shift", "Summary", "run_methods", "summarise"]
