"""A small database with something in every table, and the answers that it gives.

Before a release that has a new schema, keep one on each store: python -m tests.store.specimen

Release 0.1.0 wrote `0001`, and on each store `0001-due-times`, which has a user named for each
reason of a due time. The same code with the term `experience` taken out wrote `0001-a-term-fewer`.
Release 0.2.0 wrote `0007` on each store.
"""

import base64
import gzip
import json
import tempfile
from pathlib import Path

from sqlalchemy import MetaData, insert, select

from app.scopes import Scope
from app.service.admin.auth import create_key
from app.service.state.saving import LONG_HISTORY_EVENTS
from app.service.training.jobs import fit_now
from app.service.training.live_items import Publisher
from app.service.training.warming import warm_users
from app.store.catalog.suspects import Suspect, replace_suspects
from app.store.engine.database import set_last_id
from app.store.engine.migrate import migrate
from tests.api.test_xapi import statement
from tests.conftest import open_service
from tests.support.events import at, classroom, review
from tests.support.postgres import Cluster, find_programs
from tests.support.running import Api, serving

STORED = Path(__file__).with_name("stored")
# Around the merge of `guest` into `user-0`, with ids that clash in each way that they can.
BEFORE_MERGE = [
    review("item-1", 100, 1, "user-0", id="1"),
    review("item-1", 101, 0, "guest", id="1"),
    review("item-2", 102, 1, "guest", id="2"),
    review("item-3", 103, 1, "guest", id="3"),
    *(review("item-3", 104, 1, user, id="both") for user in ("user-0", "guest")),
    review("old name", user="guest"),
]
AFTER_MERGE = [
    review("item-0", 105, 0, "user-0", id="2"),
    review("item-0", 106, 1, "user-0", id="4"),
    review("item-1", 107, 1, "guest", id="4"),
    review("item-2", 108, 0, "guest", id="5"),
]


def fill(api, service):
    """Returns an admin key. Users are left waiting for the worker."""
    api.record_all(classroom(users=2, items=4, events=20))
    api.record_all([review("item-2", n / 9, 1, "long") for n in range(LONG_HISTORY_EVENTS)])
    api.record(**review("only theirs", user="leaving"))
    api.undo("user-0", api.record(**review("item-0", user="user-0", grade=4, choices=3))["id"])
    api.change(
        "/v1/users/user-1", timezone="Asia/Tokyo", cohorts=["7b"], policy={"target_recall": 0.8}
    )
    api.change("/v1/tags/topic-0", max_interval_days=2)
    api.record_all([review("item-9", user=f"user-{n}") for n in range(2)])
    warm_users(service)
    Publisher(service).round()
    fit_now(service, activate=True)
    warm_users(service)
    api.post(
        "/v1/xapi/statements", json=statement("mailto:learner@example.com", object={"id": "item-1"})
    )
    arms = {"present": {"external": True}, "ours": {"policy": {}}}
    api.change("/v1/experiments/trial", arms=arms, cohort="7b")
    api.post("/v1/tokens", json={"user": "user-0"})
    api.delete("/v1/users/leaving")
    api.record_all(BEFORE_MERGE)
    api.post("/v1/merges", json={"user": "guest", "into": "user-0"})
    api.post("/v1/merges", json={"item": "old name", "into": "item-2"})
    api.record_all(AFTER_MERGE)
    api.record_all([review("item-10", 110, 0, f"user-{n}") for n in range(4)])
    warm_users(service)
    Publisher(service).round()
    api.undo("user-3", api.read("/v1/events", user="user-3")["events"][0]["id"])
    warm_users(service)
    api.undo("yet to come", "an id")
    api.change("/v1/items/item-0", tags=["moved"], group="g")
    api.post("/v1/models/1/activate")
    with service.writing_shared() as connection:
        replace_suspects(connection, {1: Suspect("almost nobody passes", 20, 0.0, None)})
    return create_key(service, "kept", Scope.ADMIN)[1]


def answers(port, key, users=("user-0", "user-1")):
    """Flat, so that numbers can be compared within rounding."""
    with Api(port, key) as api:
        found = {
            path: api.read(path) for path in ("/v1/models", "/v1/items/item-0", "/v1/tags/topic-0")
        }
        for user in users:
            found[user] = [
                api.read(f"/v1/users/{user}"),
                api.read("/v1/events", user=user),
                api.read("/v1/memories", user=user, at=at(3000)),
                *(api.read("/v1/recall", user=user, item="item-1", at=at(day)) for day in (2, 99)),
            ]
    return dict(_leaves(found, ""))


def _leaves(value, path):
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, f"{path}/{name}")
    else:
        yield path, value


def _tables(connection):
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name != "alembic_version")
    return found.sorted_tables


def _is_binary(column):
    return issubclass(column.type.python_type, bytes)


def load(database, path):
    """Put a kept specimen into an empty database, at the schema that it was kept with."""
    kept = json.loads(gzip.decompress(path.read_bytes()))
    migrate(database, kept["schema"])
    with database.write() as connection:
        for table in _tables(connection):
            for row in kept["tables"][table.name]:
                coded = [c.name for c in table.c if _is_binary(c) and row[c.name] is not None]
                binary = {name: base64.b64decode(row[name]) for name in coded}
                connection.execute(insert(table).values(row | binary))
            if table.name in ("items", "fits"):
                set_last_id(connection, table, 100)
    return kept["key"], kept["answers"]


def keep(store, url):
    with tempfile.TemporaryDirectory() as folder, open_service(url, folder) as service:
        with serving(service) as api:
            key = fill(api, service)
            kept = {"key": key, "answers": answers(api.port, key)}
        with service.database.read() as connection:
            kept["schema"] = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar()
            kept["tables"] = {
                t.name: [row._asdict() for row in connection.execute(select(t))]
                for t in _tables(connection)
            }
    text = json.dumps(kept, default=lambda value: base64.b64encode(value).decode())
    path = STORED / f"{kept['schema']}-{store}.json.gz"
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    keep("sqlite", None)
    cluster = Cluster(find_programs())
    try:
        keep("postgresql", cluster.url)
    finally:
        cluster.remove()
