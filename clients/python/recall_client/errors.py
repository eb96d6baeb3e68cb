"""What a call raises. The message names each field at fault, and the cause."""

from collections.abc import Sequence

import httpx

from recall_client.types import Fault


class RecallError(Exception):
    """`status` is None if no answer came."""

    is_from_recall = False  # as opposed to a proxy on the way, or the client itself

    def __init__(
        self, detail: str, status: int | None = None, errors: Sequence[Fault] = ()
    ) -> None:
        super().__init__(detail)
        self.status, self.errors = status, list(errors)

    @property
    def field(self) -> str | None:
        """The first one at fault, such as `events[3].result`."""
        return self.errors[0]["field"] if self.errors else None


class InvalidError(RecallError):
    """The request is at fault, and nothing was stored."""


class AccessError(RecallError):
    """The key or token is unknown or has expired (401), or may not do this (403)."""


class NotFoundError(RecallError):
    pass


class ConflictError(RecallError):
    """The request clashes with what is stored, as an event does that reuses an id."""


class UnavailableError(RecallError):
    """The service was busy or out of reach. The same call may work later."""


_BY_STATUS: dict[int, type[RecallError]] = {
    **dict.fromkeys((400, 413, 414, 415, 422, 431), InvalidError),
    **dict.fromkeys((401, 403), AccessError),
    404: NotFoundError,
    409: ConflictError,
    **dict.fromkeys((408, 429, 502, 503, 504), UnavailableError),
}


def error_of(response: httpx.Response) -> RecallError:
    status = response.status_code
    kind = _BY_STATUS.get(status, RecallError)
    if response.headers.get("content-type", "").startswith("application/problem+json"):
        problem = response.json()
        if status == 401 and response.request.headers.get("Authorization") == "Bearer":
            problem["detail"] = "the client has no key: set RECALL_KEY, or pass key="
        error = kind(problem.get("detail", ""), status, problem.get("errors", ()))
        error.is_from_recall = True
        return error
    # Such as a proxy's error page, or a network's sign-in page.
    return kind(f"an answer that is not Recall's: HTTP {status} {response.reason_phrase}", status)
