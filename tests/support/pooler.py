"""PgBouncer in front of a throwaway cluster."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import psycopg

from tests.conftest import lacking
from tests.support.postgres import free_port
from tests.support.running import wait_until


@contextmanager
def pooled(cluster, sessions=3):
    """The address of PgBouncer in transaction mode, with fewer sessions than it has clients."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or lacking(
        "install PgBouncer"
    )
    port, settings = free_port(), cluster.folder / "pgbouncer.ini"
    (cluster.folder / "users").write_text(f'"postgres" "{cluster.password}"\n')
    settings.write_text(
        f"[databases]\npostgres = host=127.0.0.1 port={cluster.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n"
        f"default_pool_size = {sessions}\n"
    )
    url = cluster.url.replace(f":{cluster.port}/", f":{port}/")

    def is_up():
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    with subprocess.Popen(
        [program, "--quiet", settings], cwd=cluster.folder, user=cluster.account
    ) as pooler:
        try:
            wait_until(is_up)
            yield url
        finally:
            pooler.kill()
