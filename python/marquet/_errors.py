"""The exceptions. Each is an `Error`, and also the built-in kind that a caller would catch."""

from __future__ import annotations

import errno
import functools
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NoReturn


class Error(Exception):
    """Any failure of marquet's. `retryable` says whether making the same call again may work."""

    kind: ClassVar[str] = "error"
    retryable: bool = False


class InvalidArgumentError(Error, ValueError):
    """A wrong option, column name, filter or value."""

    kind = "invalid_argument"


class InvalidTypeError(InvalidArgumentError, TypeError):
    """An argument of the wrong type, or a keyword that does not exist."""


class NotFoundError(Error, FileNotFoundError):
    """No such object, bucket or table."""

    kind = "not_found"


class AlreadyExistsError(Error, FileExistsError):
    """The destination exists and may not be replaced."""

    kind = "already_exists"


class PermissionDeniedError(Error, PermissionError):
    """Missing, wrong or insufficient credentials."""

    kind = "permission_denied"


class CorruptError(Error, ValueError):
    """The input breaks the rules of its format."""

    kind = "corrupt"


class UnsupportedError(Error, NotImplementedError):
    """Valid input that uses a feature marquet lacks."""

    kind = "unsupported"


class LimitExceededError(Error, ValueError):
    """Input past one of the stated limits."""

    kind = "limit_exceeded"


class OutOfMemoryError(Error, MemoryError):
    """Memory was refused."""

    kind = "out_of_memory"


class StorageError(Error, OSError):
    """The disk, network or server failed."""

    kind = "io"


class DeadlineError(Error, TimeoutError):
    """A time limit passed."""

    kind = "timeout"


class CancelledError(Error):
    """The work was stopped."""

    kind = "cancelled"


class ChangedError(Error, OSError):
    """The object was replaced after it was opened."""

    kind = "changed"


class ConflictError(Error):
    """Another writer committed first."""

    kind = "conflict"


class ClosedError(Error, ValueError):
    """Use of an object that was closed, or that failed earlier."""

    kind = "closed"


class ExternalError(Error):
    """The caller's own source, sink, stream or callback failed.

    Its exception is the `__cause__`, and this error is also of that exception's class.
    """

    kind = "external"


class _AsItsCause(ExternalError):
    def __str__(self) -> str:
        return str(self.args[0])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.__cause__, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_native, (self.kind, str(self), self.retryable, self.__cause__)


_BY_KIND = {cls.kind: cls for cls in Error.__subclasses__()}
_ERRNO = {
    "not_found": errno.ENOENT,
    "already_exists": errno.EEXIST,
    "permission_denied": errno.EACCES,
    "timeout": errno.ETIMEDOUT,
}


@functools.lru_cache(maxsize=256)
def _external_class(cause: type) -> type[_AsItsCause]:
    return type(f"ExternalError({cause.__name__})", (_AsItsCause, cause), {"__module__": "marquet"})


def _external_error(cause: Exception) -> Error:
    # These two would end the caller's loop as if the rows had run out.
    if isinstance(cause, StopIteration | StopAsyncIteration):
        return ExternalError()
    try:
        cls = _external_class(type(cause))  # type: ignore[arg-type]
        built_in = next(base for base in type(cause).__mro__ if base.__module__ == "builtins")
        error: Error = built_in.__new__(cls)  # type: ignore[call-overload]
    except Exception:  # Not every class can be a base.
        return ExternalError()
    vars(error).update(vars(cause))
    if isinstance(error, OSError) and isinstance(cause, OSError):
        error.errno, error.strerror = cause.errno, cause.strerror
    return error


def from_native(
    kind: str, message: str, retryable: bool, cause: BaseException | None
) -> BaseException:
    """The exception for an error of the library's. An interrupt passes through as itself."""
    if cause is not None and (kind == "cancelled" or not isinstance(cause, Exception)):
        return cause
    if isinstance(cause, Error):
        error = _external_error(cause) if isinstance(cause, _AsItsCause) else type(cause)()
    else:
        error = _BY_KIND[kind]() if cause is None else _external_error(cause)
    error.args = (message,)
    error.retryable = retryable
    error.__cause__ = cause
    if isinstance(error, OSError) and kind in _ERRNO:
        error.errno = _ERRNO[kind]
    return error


def describe(exception: BaseException) -> str:
    """One line for an exception that is passing through the library."""
    text = " ".join(str(exception).split()).encode(errors="backslashreplace").decode()
    if isinstance(exception, Error):
        return text
    return f"{type(exception).__name__}: {text}" if text else type(exception).__name__


def log_notice(text: str) -> None:
    import logging

    logging.getLogger("marquet").warning("%s", text)


def log_request(text: str) -> None:
    import logging

    logging.getLogger("marquet.requests").info("%s", text)


def wrong_type(what: str, expected: str, given: object) -> InvalidTypeError:
    return InvalidTypeError(f"{what} must be {expected}, not {type(given).__name__}")


def refuse_unknown(given: Iterable[str], known: Sequence[str]) -> NoReturn:
    import difflib

    name = next(name for name in given if name not in known)
    close = difflib.get_close_matches(name, known, n=1)
    hint = f' (did you mean "{close[0]}"?)' if close else ""
    raise InvalidTypeError(f'no option "{name}"{hint}')
