"""Mixed traffic on two replicas, of which one is frozen and thawed, like a paused machine."""

import itertools
import random
import threading
import time
from collections import Counter
from contextlib import closing
from typing import NamedTuple

import httpx
import psutil

from app.service.admin.verify import verify
from app.service.core import Service
from app.settings import Settings
from app.store.log.events import event_pages
from tests.support.running import Api

USERS = [f"user-{n}" for n in range(60)]


class Soaked(NamedTuple):
    statuses: Counter
    unanswered: int
    longest_seconds: float  # on the replica that was never frozen
    lost: int
    differing: list[str]


def soak(recall, direct_url, clients, freezes, frozen_seconds, arguments=("--no-worker",)):
    stopping, numbers, answers, acknowledged = threading.Event(), itertools.count(), [], []

    def request(api, chance):
        user, kind = chance.choice(USERS), chance.random()
        if kind < 0.02:
            body = {"item": f"item-{chance.randrange(30)}", "into": f"renamed-{next(numbers)}"}
            answer = api.post("/v1/merges", json=body)
            return 200 if answer.status_code in (404, 409) else answer.status_code
        if kind < 0.5:
            return api.get("/v1/queue", params={"user": user}).status_code
        events = [
            {
                "user": name,
                "item": f"item-{chance.randrange(30)}",
                "result": 1,
                "id": f"{next(numbers)}",
            }
            for name in (USERS if kind > 0.85 else [user])
        ]
        path, body = (
            ("/v1/events/batch", {"events": events}) if kind > 0.85 else ("/v1/events", events[0])
        )
        if (answer := api.post(path, json=body)).is_success:
            acknowledged.extend((event["user"], event["id"]) for event in events)
        return answer.status_code

    def client(n, port):
        chance = random.Random(n)
        with Api(port) as api:
            while not stopping.is_set():
                began = time.monotonic()
                try:
                    status = request(api, chance)
                except httpx.TransportError:
                    status = None
                answers.append((status, port, time.monotonic() - began))

    with recall.serving(*arguments) as steady, recall.serving("--no-worker") as pausing:
        ports = itertools.cycle([steady.port, pausing.port])
        threads = [threading.Thread(target=client, args=(n, next(ports))) for n in range(clients)]
        for thread in threads:
            thread.start()
        replica = psutil.Process(pausing.process.pid)
        try:
            for _ in range(freezes):
                time.sleep(2)
                replica.suspend()
                time.sleep(frozen_seconds)
                replica.resume()
            time.sleep(1)
        finally:
            stopping.set()
            replica.resume()
            for thread in threads:
                thread.join()
    with closing(Service(Settings(DATABASE_URL=direct_url))) as service:
        with service.database.snapshot() as connection:
            stored = {
                tuple(row[:2]) for page in event_pages(connection, None, None) for row in page
            }
        differing = verify(service).differing_users
    statuses = Counter(status for status, _, _ in answers)
    longest = max(seconds for _, port, seconds in answers if port == steady.port)
    return Soaked(
        statuses, statuses.pop(None, 0), longest, len({*acknowledged} - stored), differing
    )
