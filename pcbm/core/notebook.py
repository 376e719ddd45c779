"""A model as a table in a notebook."""

from html import escape

from pcbm.core.bottleneck import Bottleneck

__all__ = ["weights_table"]

_CLASSES, _CONCEPTS = 25, 8


def weights_table(bottleneck: Bottleneck, title: str) -> str:
    """HTML with a row for each of the first classes, and its largest weights."""
    weights, rows = bottleneck.listed_weights(), []
    for label, row in list(weights.items())[:_CLASSES]:
        largest = sorted(row, key=lambda concept: -abs(row[concept]))[:_CONCEPTS]
        parts = [f"{escape(name)} <small>{weight:+.2f}</small>" for name, weight in row.items() if name in largest]
        rows.append(_row(label, ", ".join(parts) + _more(len(row) - _CONCEPTS)))
    if len(weights) > _CLASSES:
        rows.append(_row("", f"and {len(weights) - _CLASSES:,} more classes"))
    return f"<p><b>{escape(title)}</b></p><table>{_row('class', '<b>concepts and weights</b>')}{''.join(rows)}</table>"


def _row(label: str, cell: str) -> str:
    return f'<tr><th>{escape(label)}</th><td style="text-align: left">{cell}</td></tr>'


def _more(count: int) -> str:
    return f" and {count:,} smaller" if count > 0 else ""
