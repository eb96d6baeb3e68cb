"""Test databases on a PostgreSQL server, which may be the coordinator of a Citus cluster."""

from contextlib import contextmanager

import psycopg

from app.store.engine import sharding
from app.store.engine.database import on_citus


def connect(url):
    return psycopg.connect(url.render_as_string(hide_password=False), autocommit=True)


def nodes_of(server):
    """Each one's host and port, the coordinator first. None on plain PostgreSQL."""
    with connect(server) as admin:
        if admin.execute("SELECT to_regclass('pg_dist_node')").fetchone() == (None,):
            return []
        return admin.execute(
            "SELECT nodename, nodeport FROM pg_dist_node ORDER BY groupid"
        ).fetchall()


@contextmanager
def database_on_every_node(server, name):
    nodes = nodes_of(server)
    servers = [server, *(server.set(host=host, port=port) for host, port in nodes[1:])]
    for each in servers:
        with connect(each) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        if nodes:
            with connect(each.set(database=name)) as own:
                own.execute("CREATE EXTENSION citus")
    if nodes:
        with connect(server.set(database=name)) as coordinator:
            coordinator.execute("SELECT citus_set_coordinator_host(%s, %s)", nodes[0])
            for worker in nodes[1:]:
                coordinator.execute("SELECT citus_add_node(%s, %s)", worker)
    yield server.set(database=name).render_as_string(hide_password=False)
    for each in servers:
        with connect(each) as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def distribute_if_possible(database):
    with database.read() as connection:
        is_due = on_citus(connection) and not sharding.is_distributed(connection)
    if is_due:
        sharding.distribute(database)
