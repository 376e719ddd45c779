"""An audit as one offline page."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pcbm.audit.findings import Finding, percent
from pcbm.audit.result import Audit
from pcbm.pages.rendering import data_uri, render_page

if TYPE_CHECKING:
    from embedstore import StoreLike

__all__ = ["audit_page"]

_OPEN = 3  # findings on the first screen
_PICTURED, _LISTED = 24, 100  # findings with pictures, and findings in all
_FAILING, _PASSING, _ISSUES, _PAIRS = 6, 4, 36, 18


def audit_page(store: "StoreLike", audit: Audit, repair_command: Callable[[Finding], str] | None = None) -> bytes:
    """HTML that needs no other file and no network. `repair_command` words the repair of one finding."""
    pictured = [*audit.confirmed[:_PICTURED], *audit.findings[len(audit.confirmed) :][:_OPEN]]
    ids = [id for finding in pictured for id in (*finding.examples[:_FAILING], *finding.passing[:_PASSING])]
    issues, pairs = audit.likely_wrong_labels[:_ISSUES], audit.duplicates[:_PAIRS]
    ids = list(dict.fromkeys([*ids, *(issue.id for issue in issues), *(id for pair in pairs for id in pair)]))
    jpegs = zip(ids, store.thumbnails(ids, audit.dataset), strict=True)
    return render_page(
        "pcbm.audit",
        "audit.html",
        audit=audit,
        first=audit.confirmed[:_OPEN],
        further=audit.confirmed[_OPEN:_LISTED],
        leads=audit.findings[len(audit.confirmed) :],
        issues=issues,
        pairs=pairs,
        pictures={id: data_uri(jpeg, "image/jpeg") for id, jpeg in jpegs if jpeg},
        shown={"failing": _FAILING, "passing": _PASSING},
        repair_command=repair_command if audit.repairable else None,
        percent=percent,
    )
