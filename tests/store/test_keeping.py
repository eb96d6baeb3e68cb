"""What is stored survives backups and moves."""

import subprocess

import pytest
from sqlalchemy import func, select

from app.errors import ConflictError
from app.progress import silent
from app.service.admin.verify import verify
from app.service.training.warming import warm_users
from app.store.engine import copy
from app.store.tables import items, metadata
from tests.api.test_assignments import make_class
from tests.conftest import DATABASES, empty_database, lacking, open_service
from tests.store.specimen import answers, fill
from tests.support.events import review
from tests.support.postgres import find_programs
from tests.support.running import Command, serving


def assert_whole(url, folder, key, expected):
    """It gives the same answers, and goes on working."""
    with open_service(url, folder) as service, serving(service) as api:
        assert answers(api.port, key) == pytest.approx(expected)
        api.record(**review("a new item", 200, 1, "user-0"))
        warm_users(service)
        assert verify(service).differing_users == []
        with service.database.read() as connection:
            assert connection.scalar(select(func.max(items.c.id))) > 5  # 5 was erased


@pytest.fixture(params=DATABASES)
def other_url(request, tmp_path):
    with empty_database(request, tmp_path) as url:
        yield url


def test_a_copy_is_whole(fresh_api, service, database_url, other_url, tmp_path, monkeypatch):
    monkeypatch.setattr(copy, "_PAGE_ROWS", 7)
    fresh_api.change("/v1/tags/later", requires=["sooner"])
    key = fill(fresh_api, service)
    fresh_api.post("/v1/tokens", json={"cohorts": ["pupil"]})
    school = make_class(fresh_api, "pupil", size=1)
    school.assign(1, goal=0.1)
    school.work("pupil", [-1])
    assert school.members()["pupil"]["completed_at"]
    with open_service(other_url, tmp_path) as target:
        counts = copy.copy_database(service.database, target.database, silent)
        assert [name for name in metadata.tables if not counts.get(name)] == ["snapshots"]
        with pytest.raises(ConflictError, match="in use"):
            copy.copy_database(service.database, target.database, silent)
    assert_whole(other_url, tmp_path, key, answers(fresh_api.port, key))


@pytest.mark.parametrize(
    ("database_url", "other_url"), [(kind, kind) for kind in DATABASES], indirect=True
)
def test_a_backup_of_a_running_service_restores(
    fresh_api, service, database_url, other_url, tmp_path
):
    key = fill(fresh_api, service)
    if service.database.is_sqlite:
        Command(other_url, tmp_path)("copy", database_url)
    else:
        programs, dump = find_programs() or lacking("install PostgreSQL"), tmp_path / "recall.dump"
        subprocess.run(
            [programs / "pg_dump", "--format=custom", "--file", dump, database_url], check=True
        )
        subprocess.run(
            [programs / "pg_restore", "--no-owner", "--dbname", other_url, dump], check=True
        )
    assert_whole(other_url, tmp_path, key, answers(fresh_api.port, key))
