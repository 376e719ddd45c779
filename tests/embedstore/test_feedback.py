"""Progress where no bar can be drawn."""

import logging
from types import SimpleNamespace

from embedstore import feedback


def test_the_time_left_does_not_count_the_wait_for_the_first_step(monkeypatch, caplog):
    clock = iter([0, 70, 75, 80])  # the start, and the end of each step
    monkeypatch.setattr(feedback, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with caplog.at_level(logging.INFO, "embedstore"), feedback.progress("Embedding", 61) as advance:
        for steps in (1, 10, 10):
            advance(steps)
    assert caplog.messages == ["Embedding: 1 of 61", "Embedding: 21 of 61, about 20 s left"]
