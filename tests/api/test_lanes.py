import asyncio
from concurrent.futures import ThreadPoolExecutor

from app.api.lanes import Batcher
from app.schedule.memories.memory_table import MemoryTable
from tests.support.events import review
from tests.support.running import checked


def test_requests_that_come_together_share_their_work():
    groups = []

    def invert(numbers):
        groups.append(list(numbers))
        return [1 / number for number in numbers]

    async def ask():
        return await asyncio.gather(*map(Batcher(invert), [1, 2, 4]))

    assert (asyncio.run(ask()), groups) == ([1, 0.5, 0.25], [[1, 2, 4]])


def test_a_request_that_fails_spares_its_neighbours(api, user, monkeypatch):
    days_until = MemoryTable.days_until

    def failing(table, *arguments):
        assert "cursed" not in table.items.name
        return days_until(table, *arguments)

    def post_and_read(n):
        about = {"user": f"{user}-{n}", "item": "fine" if n % 4 else "cursed"}
        posted = api.post("/v1/events", json=about | {"result": 1})
        return posted.status_code, api.get("/v1/preview", params=about).status_code

    monkeypatch.setattr(MemoryTable, "days_until", failing)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(post_and_read, range(24))) == [(500, 500), *[(201, 200)] * 3] * 6
    assert {len(api.read("/v1/events", user=f"{user}-{n}")["events"]) for n in range(24)} == {1}


def test_next_gives_the_queue_that_follows_the_answer(api, user):
    api.record_all([review(item, user=user) for item in "abcd"])
    event = {"user": user, "item": "a", "result": 1, "id": "answer"}
    for status in (201, 200):
        answer = api.post("/v1/events", json=event, params={"next": 2})
        queue = checked(answer)["queue"]
        assert answer.status_code == status
        assert queue == api.read("/v1/queue", user=user, limit=2, at=queue["at"])
        assert (len(queue["items"]), queue["due_count"]) == (2, 3)
    assert "queue" not in api.record(**event)
    assert api.post("/v1/events", json=event | {"id": "b"}, params={"next": 0}).status_code == 422
    assert len(api.read("/v1/events", user=user)["events"]) == 5
