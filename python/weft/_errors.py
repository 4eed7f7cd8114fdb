class Error(Exception):
    """The base of weft's errors."""


class ArgumentError(Error, ValueError):
    """The call is wrong. Nothing has been written."""


class CompileError(Error):
    """The source does not compile. Nothing has been written. `log` is the compiler's output."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class BackendError(Error, RuntimeError):
    """A driver, a device or a compiler is missing or has failed, or memory ran out."""


class GradientError(Error, RuntimeError):
    """A gradient would pass through a call or an operation that has no derivative."""
