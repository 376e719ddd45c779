"""Random kills and racing ingests, in greater number than the tests can afford. A wrong row raises."""

from collections.abc import Iterator

from benchmarks.harness import Result, Settings
from tests import crashes
from tests.helpers import write_colour_folder


def run(settings: Settings) -> Iterator[Result]:
    photos = write_colour_folder(settings.scratch / "photos")
    kills, pairs = (56, 20) if settings.full else (6, 2)  # a few kills come after the work is done
    landed = crashes.kill_at_random(settings.scratch, photos, kills)
    measured = f"{landed} kills landed; every store opened, and every rerun was equal"
    met = landed >= 50 if settings.full else None
    yield Result("Kills during ingest, bank building, training and compaction", "a clean run", measured, "50", met)
    crashes.race(settings.scratch, photos, pairs)
    measured = f"{pairs} pairs; no row lost, repeated or misplaced"
    yield Result("Two ingests at once, with a reader", "one ingest", measured, "20", pairs >= 20 or None)
