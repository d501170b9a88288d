"""The upkeep of a table."""

from __future__ import annotations

from marquet._read import _Readable


class _Upkeep(_Readable):
    """The methods of `Table` that tidy it."""
