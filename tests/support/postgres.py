"""A throwaway PostgreSQL cluster from the system's programs."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path


def find_programs():
    """The folder that holds initdb: on the path, or where Debian puts it."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    return newest and newest.parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, programs, *settings):
        self.programs, self.port = programs, free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="recall-postgres-"))
        # PostgreSQL refuses to run as root.
        self.account = "postgres" if os.geteuid() == 0 else None
        if self.account:
            shutil.chown(self.folder, self.account)
        self.password = os.urandom(12).hex()
        (self.folder / "password").write_text(self.password)
        self.url = f"postgresql://postgres:{self.password}@127.0.0.1:{self.port}/postgres"
        self.run(
            "initdb",
            *("--pgdata=data", "--username=postgres", "--pwfile=password", "--no-sync"),
            *("--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"),
        )
        with (self.folder / "data/postgresql.conf").open("a") as conf:
            own = [
                f"port={self.port}",
                "listen_addresses='127.0.0.1'",
                "unix_socket_directories=''",
            ]
            conf.write("\n".join([*own, *settings, ""]))
        self.start()

    def run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self.account, check=True, capture_output=True)

    def start(self):
        self.run("pg_ctl", "start", "--pgdata=data", "--log=log", "--wait")

    def crash(self):
        self.run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")

    def remove(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)
