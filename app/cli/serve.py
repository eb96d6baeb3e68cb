"""`serve` and `worker`."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated

import typer

from app.cli.common import open_service

_RESTART_SECONDS = 2


def serve(
    host: Annotated[str, typer.Option(envvar="RECALL_HOST")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="RECALL_PORT", min=0, max=65535)] = 8000,
    workers: Annotated[
        int, typer.Option(envvar="RECALL_WORKERS", min=1, help="How many API processes.")
    ] = 1,
    worker: Annotated[bool, typer.Option(help="Run the background worker too.")] = True,
) -> None:
    """Run the API, with its documentation at /docs."""
    import uvicorn

    from app.service.keys import make_first_key

    with open_service() as service:
        typer.echo(f"Database: {service.database.location}", err=True)
        if path := make_first_key(service):
            typer.echo(f"Made an admin key. It is in {path}", err=True)
    with _child_worker() if worker else nullcontext():
        uvicorn.run(
            "app.api.application:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            access_log=False,  # addresses hold users' names
            ws="none",
        )


@contextmanager
def _child_worker() -> Iterator[None]:
    """Keep a worker running. It ends when its input closes, so it never outlives this process."""
    stopping = threading.Event()
    read_end, write_end = os.pipe()
    # -P: a folder named `app` in the working directory must not stand in for this package.
    command = [sys.executable, "-P", "-m", "app", "worker", "--until-input-closes"]

    def supervise() -> None:
        while not stopping.is_set():
            subprocess.run(command, stdin=read_end, check=False, start_new_session=True)
            stopping.wait(_RESTART_SECONDS)

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        os.close(write_end)
        supervisor.join()
        os.close(read_end)


def worker(until_input_closes: Annotated[bool, typer.Option(hidden=True)] = False) -> None:
    """Run fits and roll out new models and policies in the background."""
    if until_input_closes:
        threading.Thread(target=_exit_when_input_closes, daemon=True).start()
    # Set by hand, because a container's first process ignores signals that it has no handler for.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    logging.basicConfig(format="%(levelname)s:     worker: %(message)s")
    logging.getLogger("app").setLevel(logging.INFO)

    from app.service.worker import work

    with open_service() as service:
        work(service)


def _exit_when_input_closes() -> None:
    os.read(0, 1)
    os._exit(0)  # the worker's writes are transactions, so it can stop anywhere
