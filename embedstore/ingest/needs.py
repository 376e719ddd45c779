"""Which content still needs a vector or a thumbnail."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress

from embedstore.ingest.pipeline import Outcome
from embedstore.storage.content import KeySet


@dataclass(frozen=True)
class Needs:
    vectors: KeySet  # the keys that the store holds
    thumbnails: KeySet
    # For each id with an imported vector: the hash of its file, if it has one yet, and the vector's key.
    imports: dict[str, tuple[str | None, str]] = field(default_factory=dict)

    def lacks_vector(self, outcome: Outcome) -> bool:
        imported = outcome.item.id in self.imports and self.imports[outcome.item.id][0] in (None, outcome.content_hash)
        return not imported and outcome.content_hash not in self.vectors

    def lacks_thumbnail(self, outcome: Outcome) -> bool:
        return outcome.content_hash not in self.thumbnails

    def not_held(self, hashes: list[str]) -> set[str]:
        """Those without a vector or a thumbnail of their own. One look-up for all is far quicker than one for each."""
        return set(compress(hashes, ~(self.vectors.holds(hashes) & self.thumbnails.holds(hashes))))

    def awaits_file(self, item_id: str) -> bool:
        """Whether this id has only an imported vector so far."""
        return item_id in self.imports and self.imports[item_id][0] is None


def once(lacks: Callable[[Outcome], bool]) -> Callable[[Outcome], bool]:
    """Lets only the first thread that meets some content work on it."""
    claimed, guard = set[str](), threading.Lock()

    def claim(outcome: Outcome) -> bool:
        with guard:
            if outcome.content_hash in claimed or not lacks(outcome):
                return False
            claimed.add(outcome.content_hash)
            return True

    return claim
