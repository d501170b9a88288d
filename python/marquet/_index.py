"""The key index."""

from __future__ import annotations

from marquet._read import _Readable


class _Indexed(_Readable):
    """The methods of `Table` for its key index."""
