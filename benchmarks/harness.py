"""What every benchmark shares. A benchmark is a module with `run(settings) -> Iterator[Result]`."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    data: Path  # the real data
    scratch: Path  # an empty folder, removed afterwards
    full: bool  # the sizes that the targets speak of; otherwise a quick form


@dataclass(frozen=True)
class Result:
    case: str
    peer: str
    measured: str  # such as "24× (0.05 s against 1.2 s), accuracy +0.3 points"
    target: str
    met: bool | None  # None where the case was skipped or has no target


def timed(work: Callable[[], T], repeats: int = 1, clock: Callable[[], float] = time.perf_counter) -> tuple[float, T]:
    """The median wall time of `work` in seconds, and what it returned last."""
    times = []
    for _ in range(repeats):
        start = clock()
        outcome = work()
        times.append(clock() - start)
    return statistics.median(times), outcome


def cpu_timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Like `timed`, in this process's CPU seconds, which other work on the machine changes less."""
    return timed(work, repeats, time.process_time)


def speedup(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.1f}× ({ours:.3g} s against {theirs:.3g} s)"
