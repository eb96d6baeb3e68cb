"""Failures that the caller can act on. Each message is one line that names the cause."""


class RecallError(Exception):
    """Shown to the caller as it stands, with no traceback."""


class InvalidInputError(RecallError):
    pass


class FieldRefusedError(InvalidInputError):
    """A field that is well formed, but cannot be served given what is stored."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field, self.cause = field, cause


class NotFoundError(RecallError):
    pass


class ConflictError(RecallError):
    pass


class UnknownCallerError(RecallError):
    def __init__(self, cause: str = "the key or token is unknown, revoked or expired") -> None:
        super().__init__(cause)


class MissingExtraError(RecallError):
    def __init__(self, extra: str, package: str) -> None:
        super().__init__(f"{extra} needs {package}; to get it, run: pip install 'recall[{extra}]'")


class UnavailableError(RecallError):
    """The database cannot be used right now; the same call may work later."""


class BusyError(UnavailableError):
    """Another transaction holds what an impatient one needs."""
