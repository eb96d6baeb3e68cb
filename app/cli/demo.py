"""`demo`."""

import os
import secrets
import signal
import socket
import sys
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from app.cli.common import open_service
from app.cli.serve import serve
from app.errors import InvalidInputError


def demo(
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="RECALL_PORT", min=1, max=65535)] = 8000,
) -> None:
    """Serve a simulated school from a throwaway database."""
    from app.demo.fill import fill_with_a_school

    try:
        socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except OSError:
        raise InvalidInputError(f"cannot listen on {host} port {port}; try --port") from None
    # Leave by an exception, so that the database is removed however the demo is stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    key = secrets.token_urlsafe(18)
    with TemporaryDirectory(prefix="recall-demo-") as folder:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(RECALL_DATA_DIR=folder, RECALL_API_KEY=key)
        typer.echo(
            "Simulating a school and fitting it; the first run also compiles the model.", err=True
        )
        with open_service() as service:
            fill_with_a_school(service)
        address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        call = f"curl -H 'Authorization: Bearer {key}' '{address}/v1"
        typer.echo(
            f"\nDashboard: {address}/dashboard/#key={key}"
            f"\nAPI docs:  {address}/docs"
            f"\nKey:       {key}\n"
            f"\n{call}/recall?user=learner-01&item=femur'"
            f"\n{call}/next-review?user=learner-01&item=femur'"
            f"\n{call}/queue?user=learner-01&limit=3'\n"
        )
        serve(host, port)
