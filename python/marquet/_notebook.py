"""How things show themselves in a notebook. That makes no request, and all text is escaped."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping, Sequence

from marquet import _native
from marquet._errors import UnsupportedError

_MOST_COLUMNS = 100
_MOST_ROWS = 10
_MOST_CHARACTERS = 200


def _text(value: object) -> str:
    text = str(value).encode(errors="backslashreplace").decode()
    cut = text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"
    return html.escape(cut)


def _row(cells: Iterable[object], tag: str = "td") -> str:
    inner = "".join(f'<{tag} style="text-align:left">{_text(cell)}</{tag}>' for cell in cells)
    return f"<tr>{inner}</tr>"


def _table(head: Sequence[object], rows: Iterable[Iterable[object]]) -> str:
    top = f"<thead>{_row(head, 'th')}</thead>" if head else ""
    return f"<table>{top}<tbody>{''.join(map(_row, rows))}</tbody></table>"


def _more(count: int, most: int, noun: str) -> str:
    return f"<p>and {count - most:,} more {noun}</p>" if count > most else ""


def _block(*parts: str) -> str:
    # Jupyter would otherwise set what lies between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _columns(schema: _native.Schema) -> str:
    rows = (
        (field.name, field.type, "" if field.nullable else "required")
        for field in schema.fields[:_MOST_COLUMNS]
    )
    return _table(("column", "type", ""), rows) + _more(len(schema), _MOST_COLUMNS, "columns")


def schema_html(schema: _native.Schema) -> str:
    return _block(_columns(schema))


def summary_html(title: str, facts: Mapping[str, object], schema: _native.Schema | None) -> str:
    """Facts that are `None` or empty are left out."""
    known = [(name, fact) for name, fact in facts.items() if fact not in (None, "")]
    return _block(
        f"<p><strong>{_text(title)}</strong></p>",
        _table((), known) if known else "",
        "" if schema is None else _columns(schema),
    )


def batch_html(batch: _native.Batch) -> str:
    names = batch.schema.names[:_MOST_COLUMNS]
    try:
        rows = _native.first_rows(batch, _MOST_ROWS).to_pylist()
    except UnsupportedError:  # A value that Python has no type for.
        return schema_html(batch.schema)
    return _block(
        _table(names, ([row[name] for name in names] for row in rows)),
        _more(batch.num_rows, _MOST_ROWS, "rows"),
        _more(len(batch.schema), _MOST_COLUMNS, "columns"),
    )
