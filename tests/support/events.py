"""Made-up events."""

import csv
import math
import random
from datetime import UTC, datetime, timedelta

START = datetime(2025, 3, 1, 9, tzinfo=UTC)


def at(days=0.0, **more):
    return (START + timedelta(days=days, **more)).isoformat()


def days_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)) / timedelta(days=1)


def review(item="a", days=0.0, result=1, user="u", **more):
    return {"user": user, "item": item, "timestamp": at(days), "result": result, **more}


def classroom(users=12, items=20, events=80, seed=0, first_user=0, first_day=0.0):
    """Learners who forget, with items that differ, so that there is something to fit."""
    chance = random.Random(seed)
    log = []
    for user in range(first_user, first_user + users):
        ability, day, last, passes = chance.gauss(0, 0.6), first_day, {}, {}
        for _ in range(events):
            day += chance.choice([0.001, 0.002, 0.01, 1.0])
            item = chance.randrange(items)
            event = {
                "user": f"user-{user}",
                "item": f"item-{item}",
                "timestamp": at(day),
                "tags": [f"topic-{item % 3}"],
            }
            if item in last:
                log_odds = ability + 2 * math.sin(item) + 0.5 * passes[item]
                log_odds -= 0.4 * math.log1p(day - last[item])
                right = chance.random() < 1 / (1 + math.exp(-log_odds))
                passes[item] += right
                event |= {"quiz_type": "cloze", "result": int(right)}
                event["duration_ms"] = chance.randrange(900, 9000)
            else:
                passes[item] = 0
                event["quiz_type"] = "study"
            last[item] = day
            log.append(event)
    return log


def write_events(path, events):
    columns = list(dict.fromkeys(name for event in events for name in event))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows({**e, "tags": "|".join(e["tags"])} if "tags" in e else e for e in events)
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
