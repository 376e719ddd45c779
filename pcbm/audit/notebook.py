"""How an audit and a repair show in a notebook."""

import base64
from collections.abc import Callable, Sequence

import jinja2

from pcbm.audit.findings import Finding
from pcbm.stats.slices import SliceChange

Thumbnails = Callable[[Sequence[str]], list[bytes | None]]

_FINDINGS, _PICTURES, _SLICES = 6, 8, 24
_FINDINGS_HTML = """<p><b>{{ headline }}</b></p>
{% for finding, pictures in findings %}
<p><b>{{ finding.number }}. {{ finding.sentence }}</b>{{ " (not confirmed)" if not finding.confirmed }}<br>
{{ finding.remarks | join(" ") }}</p>
<div>{% for id, jpeg in pictures %}<img src="data:image/jpeg;base64,{{ jpeg }}" title="{{ id }}"
  style="display: inline-block; width: 96px; height: 96px; object-fit: cover; margin: 2px">{% endfor %}</div>
{% endfor %}"""
_CHANGES_HTML = """{% for line in lines %}<p>{{ line }}</p>{% endfor %}
{% if slices %}<table><tr><th>Slice</th><th>Items</th><th>Before</th><th>After</th>
<th>95% interval of the change</th></tr>
{% for one in slices %}<tr><td>{{ one.name }}</td><td>{{ one.items }}</td><td>{{ "%.3f" % one.before }}</td>
<td>{{ "%.3f" % one.after }}</td><td>{{ "%+.3f to %+.3f" % (one.low, one.high) }}</td></tr>{% endfor %}
</table>{% endif %}"""


def findings_html(headline: str, findings: Sequence[Finding], thumbnails: Thumbnails | None) -> str:
    shown = []
    for finding in findings[:_FINDINGS]:
        ids = finding.examples[:_PICTURES]
        jpegs = zip(ids, thumbnails(ids), strict=True) if thumbnails else ()
        shown.append((finding, [(id, base64.b64encode(jpeg).decode()) for id, jpeg in jpegs if jpeg]))
    return jinja2.Template(_FINDINGS_HTML, autoescape=True).render(headline=headline, findings=shown)


def changes_html(lines: Sequence[str], slices: Sequence[SliceChange]) -> str:
    return jinja2.Template(_CHANGES_HTML, autoescape=True).render(lines=lines, slices=slices[:_SLICES])
