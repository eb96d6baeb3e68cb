"""A sitting on skills beside one on cards: queue, preview and POST, one after another.

python -m benchmarks.courses

The kinds take turns, so that all meet the same load on the machine. It counts the server's own
processor time, which needs Linux.
"""

import argparse
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.workload import DATABASES, empty_recall
from tests.support.running import Api

_ROUNDS, _CARDS_A_ROUND = 10, 40
_DAYS_OF_HISTORY = (0, 0.001, 9, 30)


def in_batches(api: Api, path: str, field: str, entries: list[dict]) -> None:
    for start in range(0, len(entries), 10_000):
        method = "POST" if field == "events" else "PUT"
        api.request(method, path, json={field: entries[start : start + 10_000]}).raise_for_status()


def fill(api: Api, skills: int, questions: int, met: int, pile: int) -> None:
    """Each skill requires two of the last eight, and two questions in five also use one of them."""
    chance, now, each = random.Random(0), datetime.now(UTC), questions // skills
    needs = [[f"s{chance.randrange(max(n - 8, 0), n)}" for _ in "ab" if n] for n in range(skills)]
    tags = [{"tag": f"s{n}", "skill": True, "requires": own} for n, own in enumerate(needs)]
    in_batches(api, "/v1/tags", "tags", tags)
    items = [{"item": f"card-{n}", "tags": ["cards"]} for n in range(met + 200)]
    for n, own in enumerate(needs):
        for k in range(each):
            also = own[: k % 5 > 2]
            items.append({"item": f"q{n}-{k}", "tags": ["skills", f"s{n}", *also]})
    in_batches(api, "/v1/items", "items", items)

    def answer(user: str, item: str, days_ago: float, **more: object) -> dict:
        at, result = (now - timedelta(days_ago)).isoformat(), int(chance.random() < 0.9)
        return {"user": user, "item": item, "timestamp": at, "result": result, **more}

    events = [
        answer(user, f"card-{n}" if user == "cards" else f"q{n}-{k}", 131 - 100 * n / met - day)
        for user in ("cards", "skills", "made up")
        for n in range(met)
        for k, day in enumerate(_DAYS_OF_HISTORY)
    ]
    events += [answer("made up", f"old-{n}", 200, tags=[f"s{n % met}"]) for n in range(pile)]
    in_batches(api, "/v1/events/batch", "events", events)
    for user, tag in ("cards", "cards"), ("skills", "skills"), ("made up", "skills"):
        api.change(f"/v1/users/{user}", enrolled_tags=[tag])


def server_seconds(api: Api) -> float:
    threads = Path(f"/proc/{api.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def sit(api: Api, user: str, chance: random.Random) -> float:
    began = server_seconds(api)
    for _ in range(_CARDS_A_ROUND):
        entry = api.read("/v1/queue", user=user, ahead=True)["items"][0]
        event = {"item": entry["item"], "id": str(chance.random())}
        if user == "made up":
            event |= {"item": event["id"], "tags": ["skills", entry["skill"]]}
        api.read("/v1/preview", user=user, item=event["item"])
        api.record(user=user, result=int(chance.random() < 0.85), **event)
    return 1000 * (server_seconds(api) - began) / _CARDS_A_ROUND


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=int, default=1000)
    parser.add_argument("--questions", type=int, default=50_000)
    parser.add_argument("--met", type=int, default=300, help="Cards or skills already begun.")
    parser.add_argument("--pile", type=int, default=0, help="Made-up questions already answered.")
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    options = parser.parse_args()
    for database in options.databases:
        with empty_recall(database) as recall, recall.serving("--no-worker") as api:
            fill(api, options.skills, options.questions, options.met, options.pile)
            chance, users = random.Random(0), ("cards", "skills", "made up")
            rounds = [[sit(api, user, chance) for user in users] for _ in range(_ROUNDS + 1)]
            medians = [sorted(own)[_ROUNDS // 2] for own in zip(*rounds[1:], strict=True)]
            for user, ms in zip(users, medians, strict=True):
                print(f"{database}, {user}: {ms:.1f} ms a card, {medians[0] / ms:.2f} of the rate")


if __name__ == "__main__":
    main()
