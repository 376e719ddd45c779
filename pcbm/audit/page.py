"""An audit as one offline page."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from embedstore.media import mime_type
from pcbm.audit.findings import Finding, percent
from pcbm.audit.result import Audit, pictures_of
from pcbm.pages.rendering import data_uri, read_clips, render_page

if TYPE_CHECKING:
    from embedstore import StoreLike


_OPEN = 3  # findings on the first screen
_PICTURED, _LISTED = 24, 100  # findings with pictures, and findings in all
_FAILING, _PASSING, _ISSUES, _PAIRS = 6, 4, 36, 18


def audit_page(store: "StoreLike", audit: Audit, repair_command: Callable[[Finding], str] | None = None) -> bytes:
    """HTML that needs no other file and no network. `repair_command` words the repair of one finding."""
    pictured = [*audit.confirmed[:_PICTURED], *audit.findings[len(audit.confirmed) :][:_OPEN]]
    sides = [side for finding in pictured for side in finding.sides]
    ids = [id for side in sides for id in (*side.examples[:_FAILING], *side.passing[:_PASSING])]
    issues, pairs = audit.likely_wrong_labels[:_ISSUES], audit.duplicates[:_PAIRS]
    ids += [one.id for one in audit.mistakes.examples] if audit.mistakes else []
    ids += [*(issue.id for issue in issues), *(id for pair in pairs for id in pair)]
    pictures = pictures_of(ids, partial(store.thumbnails, dataset=audit.dataset))
    played = [id for id in ids if id in pictures and audit.space.modality == "audio"]
    clips, gone = read_clips(played, partial(store.media, dataset=audit.dataset))
    return render_page(
        "pcbm.audit",
        "audit.html",
        audit=audit,
        first=audit.confirmed[:_OPEN],
        further=audit.confirmed[_OPEN:_LISTED],
        leads=audit.findings[len(audit.confirmed) :],
        issues=issues,
        pairs=pairs,
        pictures=pictures,
        clips={id: data_uri(clip, mime_type(clip)) for id, clip in clips.items()},
        notes=[*audit.notes, *gone],
        shown={"failing": _FAILING, "passing": _PASSING},
        repair_command=repair_command if audit.repairable else None,
        percent=percent,
    )
