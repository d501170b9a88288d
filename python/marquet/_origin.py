"""Where a handle came from, which is what its pickle holds."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from typing import Any

from marquet import _iceberg, _native
from marquet._errors import InvalidArgumentError, InvalidTypeError
from marquet._sources import SourceAdapter, as_list, native_source

_EMBEDDED = "sqlite:///"


def absolute(path: str) -> str:
    """A path or a catalog's URI as it reads from any working folder."""
    if path.startswith(_EMBEDDED):
        return _EMBEDDED + absolute(path.removeprefix(_EMBEDDED))
    if "://" in path or path.startswith("file:"):
        return path
    return os.path.abspath(path) + ("/" if path.endswith("/") else "")


def _refuse_secret_url(url: object) -> None:
    if isinstance(url, str) and url.lower().startswith(("http://", "https://")):
        host = url.split("/")[2]
        if "?" in url or "@" in host:
            raise InvalidArgumentError("cannot pickle a URL that may hold a signature or password")


def public_storage(storage: Mapping[str, Any] | None) -> dict[str, Any]:
    """The `storage` option without its secrets."""
    public = {
        name: value
        for name, value in (storage or {}).items()
        if not _native.is_secret_storage_option(name)
    }
    for value in public.values():
        _refuse_secret_url(value)
    return public


def public_catalog(uri: str, properties: Mapping[str, str]) -> dict[str, str]:
    """A catalog's `properties` without their secrets."""
    public = {
        name: value for name, value in properties.items() if not _iceberg.is_secret_property(name)
    }
    # With these types it is the name of a key, which the other process cannot do without.
    if properties.get("s3.sse.type", "").lower().endswith("kms") and "s3.sse.key" in properties:
        public["s3.sse.key"] = properties["s3.sse.key"]
    for url in (uri, *public.values()):
        _refuse_secret_url(url)
    return public


def _own_object(adapter: SourceAdapter) -> object:
    # An fsspec file would pickle its file system, keys and all.
    if not hasattr(adapter.source, "read_range") and type(adapter.source) is not io.BytesIO:
        raise InvalidTypeError(f"{adapter.name}: cannot pickle an open file (use its path or URL)")
    return adapter.source


class Origin:
    """Sources and the means to reach them."""

    def __init__(self, sources: Any, storage: Mapping[str, Any] | None) -> None:
        self.sources = [native_source(source) for source in as_list(sources)]
        self.storage = storage
        is_relative = any(
            isinstance(source, str) and not source.startswith("/") and "://" not in source
            for source in self.sources
        )
        self._folder = os.getcwd() if is_relative else ""

    def locate(self, name: str) -> str:
        """A path or URL among the sources, as it reads from any working folder."""
        return name if "://" in name else os.path.join(self._folder, name)

    def __reduce__(self) -> tuple[Any, ...]:
        sources = []
        for source in self.sources:
            _refuse_secret_url(source)
            if isinstance(source, str):
                source = self.locate(source)
            sources.append(_own_object(source) if isinstance(source, SourceAdapter) else source)
        return Origin, (sources, public_storage(self.storage))
