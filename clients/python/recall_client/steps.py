"""One call from start to end, retries included, with no input or output of its own.

A call is a generator. It yields requests to send and seconds to wait, and is sent each outcome. So
the sync and async clients differ only in the few lines that run it.
"""

import json
import random
from collections.abc import Generator, Mapping, Sequence, Set
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar

import httpx

from recall_client.errors import InvalidError, NotFoundError, UnavailableError, error_of

T = TypeVar("T")
Outcome = httpx.Response | Exception | None
FAULTS = (httpx.RequestError, httpx.InvalidURL, TimeoutError)

_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.25, 30.0
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Request(NamedTuple):
    """The arguments of httpx's `request`."""

    method: str
    url: str
    params: dict[str, Any]
    content: bytes | None
    headers: dict[str, str]


Steps = Generator[Request | float, Outcome, T]


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()  # with no zone, the service refuses it by name
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence | Set) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent; give text, a number or a datetime")


def to_json(value: object) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"))


def request(method: str, path: str, query: Mapping[str, object], body: object = None) -> Request:
    params = json.loads(to_json({name: v for name, v in query.items() if v is not None}))
    if body is None:
        return Request(method, path, params, None, {})
    return Request(
        method, path, params, to_json(body).encode(), {"Content-Type": "application/json"}
    )


def _content(response: httpx.Response, as_text: bool) -> Any:
    if response.status_code == httpx.codes.NO_CONTENT:
        return None
    if response.is_success and as_text:
        return response.text
    if response.is_success and "json" in response.headers.get("content-type", ""):
        return response.json()
    raise error_of(response)


def _seconds_asked(response: httpx.Response) -> float:
    asked = response.headers.get("retry-after", "")
    if asked.isdecimal():
        return float(asked)
    # A date is by the server's clock, which may not agree with ours.
    until, now = _date(asked), _date(response.headers.get("date", "")) or datetime.now(UTC)
    return max((until - now).total_seconds(), 0.0) if until else 0.0


def _date(text: str) -> datetime | None:
    try:
        return parsedate_to_datetime(text).replace(tzinfo=UTC)  # HTTP has no other zone
    except (ValueError, OverflowError):
        return None


def _too_long(sent: Request) -> InvalidError:
    given = {"path": sent.url, **sent.params}
    field = max(given, key=lambda name: len(str(given[name])))
    cause = "is too long for a URL; split the call, or use a batch method"
    return InvalidError(f"{field}: {cause}", None, [{"field": field, "cause": cause}])


def send(sent: Request, retries: int, repeatable: bool = True, as_text: bool = False) -> Steps[Any]:
    """Unless it is `repeatable`, a request is sent again only if it cannot have been acted on."""
    attempt, may_be_done = 0, False
    while True:
        outcome = yield sent
        if isinstance(outcome, httpx.InvalidURL):
            raise _too_long(sent) from outcome
        if isinstance(outcome, httpx.Response):
            try:
                return _content(outcome, as_text)
            except NotFoundError as missing:
                if sent.method == "DELETE" and may_be_done and missing.is_from_recall:
                    return None  # an earlier attempt removed it
                raise
            except UnavailableError as unavailable:
                error = unavailable
            least, was_ignored = _seconds_asked(outcome), error.status == 429
        else:
            error = UnavailableError(f"Recall could not be reached: {outcome!r}")
            error.__cause__, least, was_ignored = outcome, 0.0, isinstance(outcome, _NEVER_SENT)
        may_be_done |= not was_ignored
        if attempt >= retries or least > _LONGEST_WAIT_SECONDS or (may_be_done and not repeatable):
            raise error
        # At random, or clients that were refused together would come back together.
        backoff = min(_FIRST_WAIT_SECONDS * 2 ** min(attempt, 10), _LONGEST_WAIT_SECONDS)
        yield least + backoff * random.uniform(0.5, 1)
        attempt += 1
