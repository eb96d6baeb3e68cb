"""The demo's course of skills. Its pupils take the placement test, and then follow the queue."""

import random

from app.demo.school import DAYS
from app.events.event import Event, with_ids
from app.model.log import MICROSECONDS_PER_DAY
from app.service.core import Service
from app.service.ingest.record import record
from app.service.planning.placement import PlacementQuery, placement
from app.service.planning.queue import QueueQuery, queue
from app.service.query.items import change_items
from app.service.query.tags import change_tags
from app.service.query.users import change_user
from app.service.state.context import Context

COURSE = "times tables"
_TABLES = [f"times {n}" for n in (2, 5, 3, 4, 6, 9, 7, 8, 12, 15)]  # each requires the one before
_QUESTIONS = {f"{n} {table}": table for table in _TABLES for n in range(2, 20)}
_KNOWN_AT_FIRST = {"learner-41": 3, "learner-42": 0, "learner-43": 6}
_DAYS_AGO = 16, 15, 12, 9, 5, 2
_QUESTIONS_A_DAY = 6


def teach_a_course(service: Service, start_us: int) -> None:
    tags = {tag: {"skill": True, "requires": _TABLES[:n][-1:]} for n, tag in enumerate(_TABLES)}
    change_tags(service, tags)
    change_items(service, {item: {"tags": [COURSE, table]} for item, table in _QUESTIONS.items()})
    for user, known in _KNOWN_AT_FIRST.items():
        change_user(service, user, {"enrolled_tags": [COURSE], "cohorts": ["Year 4"]})
        chances = {table: 0.95 if n < known else 0.1 for n, table in enumerate(_TABLES)}
        _attend(service, user, chances, start_us + DAYS * MICROSECONDS_PER_DAY)


def _attend(service: Service, user: str, chances: dict[str, float], end_us: int) -> None:
    luck, at_us = random.Random(user), end_us - (_DAYS_AGO[0] + 1) * MICROSECONDS_PER_DAY

    def now() -> Context:
        return Context(service, service.learners.one(user), at_us)

    def answer(item: str, is_placement: bool) -> None:
        nonlocal at_us
        at_us += 30_000_000
        result = float(luck.random() < chances[table := _QUESTIONS[item]])
        event = Event(user, "", item, at_us)._replace(result=result, placement=is_placement)
        record(service, [*with_ids([event])])
        if not is_placement:
            chances[table] += 0.3 * (0.95 - chances[table])

    while not (step := placement(now(), PlacementQuery(user=user, tag=[COURSE]))).done:
        answer(step.item or "", True)
    for days in _DAYS_AGO:
        at_us = end_us - days * MICROSECONDS_PER_DAY
        for _ in range(_QUESTIONS_A_DAY):
            for entry in queue(now(), QueueQuery(user=user, limit=1)).items:
                answer(entry.item or "", False)
