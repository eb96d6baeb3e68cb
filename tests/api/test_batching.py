import asyncio

from app.api.batching import Batcher, TwoLanes
from app.api.shares import Shares
from app.api.turns import Turn
from app.events.event import Event
from app.schedule.memories.memory_table import MemoryTable
from app.service.ingest.record import record_each


def test_requests_share_work_and_a_bad_one_fails_alone():
    groups = []

    def invert(numbers):
        groups.append(list(numbers))
        return [1 / number for number in numbers]

    async def ask():
        gatherer = Batcher(invert)
        return await asyncio.gather(*map(gatherer, [1, 2, 0, 4]), return_exceptions=True)

    one, half, failure, quarter = asyncio.run(ask())
    assert groups[0] == [1, 2, 0, 4]
    assert (one, half, quarter) == (1, 0.5, 0.25)
    assert isinstance(failure, ZeroDivisionError)


def test_an_answer_that_cannot_be_built_stores_nothing_and_spares_its_neighbours(api, monkeypatch):
    days_until = MemoryTable.days_until

    def failing(table, *arguments):
        assert "cursed" not in table.items.name
        return days_until(table, *arguments)

    monkeypatch.setattr(MemoryTable, "days_until", failing)
    events = [Event("neighbour", item, item, result=1) for item in ("first", "cursed", "last")]

    async def post():
        lanes = TwoLanes(api.service, record_each)
        with Turn(Shares(10), "neighbour", receive=None, reads_only=False):
            return await asyncio.gather(*(lanes(e.user, e) for e in events), return_exceptions=True)

    first, cursed, last = asyncio.run(post())
    assert [first[0].status, type(cursed), last[0].status] == ["created", AssertionError, "created"]
    assert [e["id"] for e in api.read("/v1/events", user="neighbour")["events"]] == [
        "first",
        "last",
    ]
