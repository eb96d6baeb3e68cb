import os
import uuid
from contextlib import closing, contextmanager

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import make_url

from app.service.core import Service
from app.settings import Settings
from tests.support import citus
from tests.support.postgres import Cluster, find_programs
from tests.support.running import ADMIN_KEY, Command, serving

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

DATABASES = ["sqlite", "postgresql"]


def lacking(reason):
    """Skip, except in CI, where nothing may go untested."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def postgres_server():
    if url := os.environ.get("TEST_DATABASE_URL"):
        yield make_url(url).set(drivername="postgresql")
        return
    programs = find_programs() or lacking("install PostgreSQL or set TEST_DATABASE_URL")
    cluster = Cluster(programs, "fsync=off")
    yield make_url(cluster.url)
    cluster.remove()


@pytest.fixture
def cluster():
    """A PostgreSQL server of the test's own, to crash or freeze."""
    own = Cluster(find_programs() or lacking("install PostgreSQL"))
    yield own
    own.remove()


@contextmanager
def empty_database(request, folder):
    if request.param == "sqlite":
        yield f"sqlite:///{folder / uuid.uuid4().hex}.db"
        return
    server, name = request.getfixturevalue("postgres_server"), f"recall_test_{uuid.uuid4().hex}"
    with citus.database_on_every_node(server, name) as url:
        yield url


def open_service(url, folder, **more):
    given = {"DATABASE_URL": url, "RECALL_DATA_DIR": folder, "RECALL_API_KEY": ADMIN_KEY}
    service = Service(Settings(**given | more))
    citus.distribute_if_possible(service.database)
    return closing(service)


@pytest.fixture(params=DATABASES)
def database_url(request, tmp_path):
    with empty_database(request, tmp_path) as url:
        yield url


@pytest.fixture
def service(database_url, tmp_path):
    with open_service(database_url, tmp_path) as opened:
        yield opened


@pytest.fixture
def fresh_api(service):
    """A server with a database of its own, for tests that change what users share."""
    with serving(service) as api:
        yield api


@contextmanager
def shared_server(request, folder):
    with (
        empty_database(request, folder) as url,
        open_service(url, folder) as opened,
        serving(opened) as client,
    ):
        client.service = opened
        yield client


@pytest.fixture(scope="session", params=DATABASES)
def api(request, tmp_path_factory):
    """A server that tests share. Each keeps to its own users."""
    with shared_server(request, tmp_path_factory.mktemp("shared")) as client:
        yield client


@pytest.fixture
def user():
    return f"user-{uuid.uuid4().hex}"


@pytest.fixture
def recall(database_url, tmp_path):
    return Command(database_url, tmp_path)


@pytest.fixture
def local_recall(tmp_path):
    """The command with no DATABASE_URL."""
    return Command("", tmp_path)
