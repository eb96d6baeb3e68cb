"""Methods that are written once, and that a type checker sees as sync or async by their client."""

import inspect
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Iterator
from functools import update_wrapper, wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload
from urllib.parse import quote

from recall_client.steps import Steps, request, send

P = ParamSpec("P")
T = TypeVar("T")

Page = Callable[[str | None], Steps[tuple[list[T], str | None]]]
"""From a cursor to its page's entries and the next cursor."""


class _Sync(Protocol):
    def _run(self, steps: Steps[T]) -> T: ...
    def _follow(self, page: Page[T]) -> Iterator[T]: ...


class _Async(Protocol):
    async def _run(self, steps: Steps[T]) -> T: ...
    def _follow(self, page: Page[T]) -> AsyncIterator[T]: ...


class Call(Generic[P, T]):
    """A method that is written as steps, for its client to run."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        self.steps = steps
        self._method = wraps(steps)(lambda on, /, *a, **k: on._run(steps(on, *a, **k)))

    @overload
    def __get__(self, client: _Sync, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: _Async, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._method if client is None else MethodType(self._method, client)


class Pages(Generic[P, T]):
    """A method that gives every entry of a list, fetching each page when it is reached."""

    def __init__(self, declared: Callable[..., T], of: Call[..., Any], key: str) -> None:
        def method(client: Any, /, *arguments: Any, **options: Any) -> Any:
            def page(cursor: str | None) -> Steps[tuple[list[T], str | None]]:
                found = yield from of.steps(client, *arguments, **options, cursor=cursor)
                return found[key], found["next_cursor"]

            return client._follow(page)

        self._method = update_wrapper(method, declared)

    @overload
    def __get__(self, client: _Sync, owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, client: _Async, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._method if client is None else MethodType(self._method, client)


def pages(
    of: Call[..., Any], key: str
) -> Callable[[Callable[Concatenate[Any, P], T]], Pages[P, T]]:
    return lambda declared: Pages(declared, of, key)


def _in_path(name: object) -> str:
    if name is None:
        raise TypeError("a name cannot be None")
    # Dots too, or a user named ".." would be taken as a step up the path.
    return quote(str(name), safe="").replace(".", "%2E")


def route(
    method: str,
    path: str,
    *,
    query: Collection[str] = (),
    whole_body: str | None = None,
    prepare: Callable[[Any], Any] = lambda body: body,
    repeatable: bool = True,
) -> Callable[[Callable[Concatenate[Any, P], T]], Call[P, T]]:
    """Makes a call of a signature. Only the arguments that the caller gives are sent.

    Each goes in the path if it is named there, and else in the query. With POST and PUT, those that
    are not in `query` make the body.
    """

    def decorate(declared: Callable[Concatenate[Any, P], T]) -> Call[P, T]:
        signature = inspect.signature(declared)

        @wraps(declared)
        def steps(client: Any, /, *arguments: Any, **options: Any) -> Steps[T]:
            _, *given = signature.bind(client, *arguments, **options).arguments.items()
            sent = {name.removesuffix("_"): value for name, value in given}
            in_path = {name: _in_path(sent.pop(name)) for name in [*sent] if f"{{{name}}}" in path}
            body = None
            if method in ("POST", "PUT"):
                fields = {name: sent.pop(name) for name in [*sent] if name not in query}
                body = prepare(fields[whole_body] if whole_body else fields)
            made = request(method, path.format_map(in_path), sent, body)
            return send(made, client.retries, repeatable, signature.return_annotation is str)

        return Call(steps)

    return decorate
