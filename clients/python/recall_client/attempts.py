"""One request, within a time limit. httpx's limits are for each read, so a trickle beats them."""

import asyncio
import contextvars
import threading
from concurrent.futures import Future

import httpx

from recall_client.steps import FAULTS, Outcome, Request


def attempt(http: httpx.Client, request: Request, seconds: float | None) -> Outcome:
    """A blocking read cannot be interrupted, so it runs in a thread that can be left behind."""
    answer = Future[httpx.Response]()

    def run() -> None:
        try:
            answer.set_result(http.request(**request._asdict()))
        except BaseException as error:
            answer.set_exception(error)

    try:
        threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    except RuntimeError:  # no thread can start while Python exits, when an app may well flush
        run()
    try:
        return answer.result(seconds)
    except FAULTS as error:
        return error


async def async_attempt(
    http: httpx.AsyncClient, request: Request, seconds: float | None
) -> Outcome:
    try:
        async with asyncio.timeout(seconds):
            return await http.request(**request._asdict())
    except FAULTS as error:
        return error
