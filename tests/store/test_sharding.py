"""Citus. But for the first two, these need its coordinator in TEST_DATABASE_URL."""

import re

import pytest
from sqlalchemy import event, make_url

from app.service.admin.verify import verify
from app.store.engine.sharding import shard_key
from app.store.log.events import user_events
from app.store.tables import metadata
from tests.api.test_tokens import token_client
from tests.support import citus
from tests.support.events import at, classroom, review, write_events

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


@pytest.fixture
def _cluster(postgres_server):
    if not citus.nodes_of(postgres_server):
        pytest.skip("set TEST_DATABASE_URL to the coordinator of a Citus cluster")


def test_the_schema_can_be_sharded():
    """Citus checks a key only within a shard, and a foreign key only on one node."""
    for table in metadata.tables.values():
        key = shard_key(table)
        assert key or "user_name" not in table.c
        for constraint in table.constraints:
            if (parent := getattr(constraint, "referred_table", None)) is not None:
                assert not shard_key(parent)
            elif key:
                assert key in constraint.columns


def test_only_citus_can_distribute(local_recall):
    assert "has no Citus" in local_recall("distribute", status=1)


@on_postgresql
@pytest.mark.usefixtures("_cluster")
def test_one_command_distributes_what_is_stored(recall, database_url, tmp_path):
    recall("import", write_events(tmp_path / "log.csv", classroom()))
    assert recall.json("distribute") == recall.json("distribute") == {"workers": 2}
    assert recall.json("verify")["users"] == 12
    with citus.connect(make_url(database_url)) as coordinator:
        placed = "SELECT table_name::text, distribution_column FROM citus_tables"
        assert dict(coordinator.execute(placed).fetchall()) == {
            name: shard_key(table) or "<none>" for name, table in metadata.tables.items()
        }
        assert coordinator.execute("SELECT pg_relation_size('events')").fetchone() == (0,)


@on_postgresql
@pytest.mark.usefixtures("_cluster")
def test_a_request_about_one_user_reaches_one_worker(fresh_api, service, postgres_server):
    def listen(session, _entry):
        session.add_notice_handler(
            lambda notice: reached.append(f"{notice.message_primary} {notice.message_detail}")
        )
        session.execute("SET citus.log_remote_commands = on")

    service.learners.saver.save = lambda: None  # it runs between requests, for any user
    fresh_api.record_all(classroom())
    workers, reached, used = (
        {str(port) for _, port in citus.nodes_of(postgres_server)[1:]},
        [],
        set(),
    )
    database = service.database
    for engine in (database._readers, database._snapshots, database._writers):
        event.listen(engine, "connect", listen)
    service.database.close()
    for user in (f"user-{n}" for n in range(8)):
        reached.clear()
        with token_client(fresh_api, user) as phone:
            about = {"user": user, "item": "item-1"}
            phone.record(**about, result=1)
            phone.undo(user, phone.record(**review("item-2", 1, user=user))["id"])
            phone.record_all([review("item-3", user=user)])
            phone.change(f"/v1/users/{user}", policy={"target_recall": 0.8})
            for path in ("recall", "next-review", "preview", "curve", "readiness"):
                phone.read(f"/v1/{path}", **about)
            for path in ("queue", "forecast", "memories", "events", "activity"):
                phone.read(f"/v1/{path}", user=user)
            phone.read("/v1/recall", **about, at=at(3))
        assert "already a transaction" not in " ".join(reached)
        [own] = workers & set(re.findall(r":(\d+) connectionId", " ".join(reached)))
        used.add(own)
    assert used == workers
    assert verify(service).differing_users == []


@on_postgresql
@pytest.mark.usefixtures("_cluster")
def test_a_snapshot_has_the_items_of_the_events_that_it_sees(fresh_api, service):
    with service.database.snapshot() as connection:
        connection.exec_driver_sql("SELECT 1")
        fresh_api.record(**review("made since the coordinator's view was fixed"))
        [found] = user_events(connection, "u")
    assert found.event.item == "made since the coordinator's view was fixed"
