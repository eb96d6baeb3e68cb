"""Recall as users run it: a server on a socket, and the command in a process of its own."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

from app.api.application import create_app
from tests.support.postgres import free_port

ADMIN_KEY = "admin-key-for-tests"


def wait_until(condition, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return result


class Api(httpx.Client):
    def __init__(self, port, key=ADMIN_KEY):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        address = f"http://127.0.0.1:{port}"
        super().__init__(
            base_url=address, headers=headers, timeout=90, trust_env=False, verify=False
        )
        self.port = port

    def read(self, path, **params):
        return checked(self.get(path, params=params))

    def record(self, **event):
        return checked(self.post("/v1/events", json=event))

    def record_all(self, events, **params):
        return checked(self.post("/v1/events/batch", json={"events": events}, params=params))

    def undo(self, user, event_id):
        return checked(self.delete("/v1/events", params={"user": user, "id": event_id}))

    def change(self, path, **changes):
        return checked(self.put(path, json=changes))

    def is_ready(self):
        try:
            return self.get("/readyz").is_success
        except httpx.TransportError:
            return False


def checked(response):
    assert response.is_success, response.text
    return response.json()


@contextmanager
def serving(service):
    """The API in a thread of this process, with no worker."""
    config = uvicorn.Config(create_app(service), port=0, log_level="warning", ws="none")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_until(lambda: server.started or not thread.is_alive())
        with Api(server.servers[0].sockets[0].getsockname()[1]) as api:
            yield api
    finally:
        server.should_exit = True
        thread.join()


class Command:
    """`recall` with one database and data folder."""

    def __init__(self, database_url, folder):
        self.folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("RECALL_")}
        self.environment = inherited | {
            "DATABASE_URL": database_url,
            "RECALL_DATA_DIR": str(folder / "data"),
            "RECALL_API_KEY": ADMIN_KEY,
        }

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "app", *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, cwd=self.folder, **options)

    def __call__(self, *arguments, status=0):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with self.start(*arguments, **pipes) as process:
            output, errors = process.communicate(timeout=300)
        assert process.returncode == status, errors
        return errors if status and errors else output

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status))

    @contextmanager
    def running(self, *arguments):
        with (
            (self.folder / "log.txt").open("a") as log,
            self.start(*arguments, stdout=log, stderr=log) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def serving(self, *arguments, port=None):
        port = port or free_port()
        with self.running("serve", "--port", port, *arguments) as process, Api(port) as api:
            wait_until(lambda: api.is_ready() or process.poll() is not None)
            assert process.poll() is None, self.log()
            api.process = process
            yield api

    def log(self):
        return (self.folder / "log.txt").read_text()
