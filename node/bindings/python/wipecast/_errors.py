"""The package's exceptions, and its log."""

import logging

_logger = logging.getLogger("wipecast")


class Error(Exception):
    """The base of all that Wipecast raises. Branch on `code`, such as "over_limit", and never on the message."""

    __module__ = "wipecast"
    code = "internal"


class InvalidInput(Error, ValueError):
    """A value is malformed or over a limit. Nothing was done."""

    __module__ = "wipecast"
    code = "invalid_input"


class InvalidType(InvalidInput, TypeError):
    """A value is of the wrong type, such as a float for a key."""

    __module__ = "wipecast"


class UsageError(Error, RuntimeError):
    """The call cannot work from where it was made, such as a wait for a receipt inside a listener."""

    __module__ = "wipecast"
    code = "usage"


class Unavailable(Error):
    """Something cannot be had, such as a descriptor or a thread."""

    __module__ = "wipecast"
    code = "unavailable"


_CLASSES: dict[str, type[Error]] = {
    "invalid_input": InvalidInput, "over_limit": InvalidInput, "not_found": InvalidInput, "usage": UsageError,
    "internal": Error,
}


def error_of(code: str, message: str) -> Error:
    """The native module calls this."""
    error = _CLASSES.get(code, Unavailable)(message)
    error.code = code
    return error


def log(level: int, code: str, message: str, error: BaseException | None = None) -> None:
    _logger.log(level, "%s [%s]", message, code, extra={"code": code}, exc_info=error)
