"""Working on one piece while the next is being read."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_Piece = TypeVar("_Piece")
_Result = TypeVar("_Result")


def overlapped(work: Callable[[_Piece], _Result], pieces: Iterable[_Piece]) -> Iterator[_Result]:
    """`map`, with the work in another thread. `Executor.map` would read every piece at once."""
    with ThreadPoolExecutor(1) as pool:
        waiting: list[Future[_Result]] = []
        for piece in pieces:
            waiting.append(pool.submit(work, piece))
            if len(waiting) > 1:
                yield waiting.pop(0).result()
        yield from (future.result() for future in waiting)
