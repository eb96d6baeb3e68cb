"""Clients that keep posting, as apps do, and retry until each event is acknowledged."""

import itertools
import random
import threading
from contextlib import closing, contextmanager

import httpx

from app.service.admin.verify import verify
from app.service.core import Service
from app.settings import Settings
from app.store.log.events import event_pages
from tests.support.events import review
from tests.support.running import Api, wait_until


class Traffic:
    def __init__(self, ports, users):
        self.ports, self.users = ports, users
        self.acknowledged, self.refusals, self.surprises = [], [], []
        self.stopping, self._numbers = threading.Event(), itertools.count()

    def wait_for(self, count):
        """Until this many more events have been acknowledged."""
        goal = len(self.acknowledged) + count
        wait_until(lambda: len(self.acknowledged) >= goal or self.surprises)
        assert self.surprises == []

    def post_until_stopped(self, client):
        chance = random.Random(client)
        with Api(self.ports[client % len(self.ports)]) as api:
            while not self.stopping.is_set():
                # Times jump about, so some events are late. Batches name users in any order.
                users = chance.sample(self.users, chance.choice([1, 1, len(self.users)]))
                events = [
                    review(
                        f"item-{chance.randrange(9)}",
                        n / 99 + chance.random(),
                        n % 2,
                        user,
                        id=f"t{n}",
                    )
                    for user, n in zip(users, self._numbers, strict=False)
                ]
                while not self._is_acknowledged(api, events):
                    if self.stopping.wait(0.05):
                        return
                self.acknowledged += [(event["user"], event["id"]) for event in events]

    def _is_acknowledged(self, api, events):
        try:
            if len(events) == 1:
                response = api.post("/v1/events", json=events[0])
            else:
                response = api.post("/v1/events/batch", json={"events": events})
        except httpx.TransportError:
            return False
        if not response.is_success:
            is_retryable = response.status_code in (429, 503) and "Retry-After" in response.headers
            (self.refusals if is_retryable else self.surprises).append(response.text)
        return response.is_success


@contextmanager
def traffic(database_url, *ports, users=("user-0", "user-1", "user-2")):
    """Afterwards, every acknowledged event must be there once, and all state must verify."""
    flow = Traffic(ports, list(users))
    clients = [threading.Thread(target=flow.post_until_stopped, args=[n]) for n in range(4)]
    for client in clients:
        client.start()
    try:
        flow.wait_for(20)
        yield flow
        if not flow.stopping.is_set():
            flow.wait_for(20)
    finally:
        flow.stopping.set()
        for client in clients:
            client.join()
    with closing(Service(Settings(DATABASE_URL=database_url))) as service:
        with service.database.snapshot() as connection:
            stored = [row[:2] for page in event_pages(connection, None, None) for row in page]
        assert len(stored) == len(set(stored))
        assert set(flow.acknowledged) <= set(stored)
        assert verify(service).differing_users == []
