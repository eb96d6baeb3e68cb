"""`serve` and `worker`."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import open_service

if TYPE_CHECKING:
    from app.service.core import Service

_RESTART_SECONDS = 2

logger = logging.getLogger(__name__)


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

    from app.service.admin.auth import make_first_key

    # Leave by an exception, so that the worker is waited for and temporary files are removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        with open_service() as service:
            log_settings = _start_logging(service)
            logger.info("Database: %s", service.database.location)
            service.database.check_writable()
            if path := make_first_key(service):
                logger.warning("Made an admin key. It is in %s", path)
        if worker:
            stack.enter_context(_child_worker())
        if workers > 1:  # where the processes pool their request metrics
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(TemporaryDirectory())
        logger.info("Loading the model. A first start compiles it, which takes up to a minute.")
        uvicorn.run(
            "app.api.application:server_process",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=log_settings,
            access_log=False,  # addresses hold users' names; `Observer` logs routes instead
            proxy_headers=False,
            server_header=False,
            ws="none",
            # Past a proxy's usual minute, or we might hang up just as it sends a request.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=20,
            timeout_worker_healthcheck=120,  # the first start compiles the model
        )


def _start_logging(service: "Service") -> dict[str, Any]:
    from logging.config import dictConfig

    from app.logging import configuration

    settings = configuration(service.settings.log_level)
    dictConfig(settings)
    logging.captureWarnings(True)
    return settings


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
    """Run fits, and work out ahead what users will need."""
    if until_input_closes:
        # On Windows, loading numpy looks at standard input, and waits behind any read of it
        # (see github.com/numpy/numpy/issues/24290). So the pipe is read under another number.
        pipe = os.dup(0)
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=_exit_when_closed, args=[pipe], daemon=True).start()
    if sys.platform != "win32":
        os.nice(5)  # a fit must not slow the API down
    # Set by hand, because a container's first process ignores signals that it has no handler for.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))

    from app.service.training.worker import work

    with open_service() as service:
        _start_logging(service)
        work(service)


def _exit_when_closed(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(0)  # the worker's writes are transactions, so it can stop anywhere
