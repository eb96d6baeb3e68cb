import asyncio

from app.api.batching import Batcher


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
