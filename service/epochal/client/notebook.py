"""Descriptions as HTML, for a notebook. All text is escaped here, and nowhere else."""

from collections.abc import Iterable
from html import escape

from epochal.client.descriptions import Blocks, Table
from epochal.client.formatting import printable

# Without these classes, a notebook would typeset the text between two dollar signs.
_OPENING = '<div class="tex2jax_ignore mathjax_ignore">'


def as_html(blocks: Blocks, warnings: Iterable[str]) -> str:
    parts = []
    for block in (*blocks, *(f"Warning: {warning}" for warning in warnings)):
        if isinstance(block, Table):
            head = _row(_element("th", title) for title in block.header)
            body = "".join(_row(_element("td", cell) for cell in row) for row in block.rows)
            parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
        elif isinstance(block, dict):
            given = ((name, value) for name, value in block.items() if value not in (None, ""))
            body = "".join(_row([_element("th", name), _element("td", it)]) for name, it in given)
            parts.append(f"<table><tbody>{body}</tbody></table>")
        elif block:
            parts.append(_element("p", block))
    return f"{_OPENING}{''.join(parts)}</div>"


def _row(cells: Iterable[str]) -> str:
    return f"<tr>{''.join(cells)}</tr>"


def _element(tag: str, value: object) -> str:
    text = escape(printable("" if value is None else value))
    return f'<{tag} style="text-align: left; white-space: pre-wrap">{text}</{tag}>'
