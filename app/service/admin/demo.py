"""A simulated class, for trying Recall out. Its learners follow rules of their own, not ours."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass

from app.events.event import STUDY, Event, with_ids
from app.events.times import now_us
from app.model.log import MICROSECONDS_PER_DAY
from app.service.core import Service
from app.service.ingest.record import record
from app.service.query.users import change_user
from app.service.training.jobs import fit_now
from app.service.training.rollout import roll_out

GUEST = "dashboard-guest"

_DAYS = 60
_LEARNERS = 24
_NEW_A_DAY = 2
_SUBJECTS = {
    "french": "la mer, le ciel, la forêt, le pain, la neige, le fleuve, la colline, l'écureuil,"
    " le brouillard, la grenouille, le couteau, l'oreiller, la cuillère, le tonnerre, la ruche,"
    " le chêne, l'aube, le genou, la poussière, le mouchoir",
    "capitals": "Peru, Kenya, Canada, Norway, Vietnam, Morocco, Bhutan, Ecuador, Latvia, Ghana,"
    " Mongolia, Uruguay, Slovenia, Namibia, Oman, Belize, Moldova, Laos, Eritrea, Suriname",
    "elements": "iron, sodium, copper, tin, lead, gold, silver, potassium, tungsten, mercury,"
    " antimony, cobalt, argon, barium, nickel, platinum, bismuth, radon, gallium, osmium",
    "bones": "femur, tibia, fibula, ulna, radius, humerus, scapula, clavicle, sternum, patella,"
    " sacrum, mandible, talus, hyoid, vomer, ilium, coccyx, stapes, maxilla, calcaneus",
}


@dataclass
class _Card:
    item: str
    subject: str
    ease: float  # the log of this learner's edge on this item
    stability_days: float = 0.0
    last_day: float = 0.0
    due_day: float = 0.0
    interval_days: float = 1.0


def fill_with_a_class(service: Service) -> None:
    chance = random.Random(1)
    items = [
        (item, subject, chance.gauss(0, 0.9))
        for subject, names in _SUBJECTS.items()
        for item in names.split(", ")
    ]
    start_us = now_us() - _DAYS * MICROSECONDS_PER_DAY
    names = [f"learner-{number:02}" for number in range(1, _LEARNERS + 1)]
    for name in (*names, GUEST):
        change_user(service, name, {"enrolled_tags": list(_SUBJECTS), "cohorts": ["demo-class"]})
        record(service, with_ids(_history(name, items, start_us, chance)))
    fit_now(service, activate=True)
    roll_out(service)


def _history(
    user: str, items: list[tuple[str, str, float]], start_us: int, chance: random.Random
) -> Iterator[Event]:
    ability, diligence = chance.gauss(0, 0.6), chance.uniform(0.55, 0.95)
    talent = {subject: chance.gauss(0, 0.5) for subject in _SUBJECTS}
    waiting = [_Card(item, tag, ability + talent[tag] + ease) for item, tag, ease in items]
    chance.shuffle(waiting)
    begun: list[_Card] = []
    for day in range(chance.randrange(12), _DAYS):
        if chance.random() > diligence * (0.6 if day % 7 > 4 else 1):
            continue
        now = day + chance.uniform(0.3, 0.9)
        fresh, waiting = waiting[:_NEW_A_DAY], waiting[_NEW_A_DAY:]
        sitting = fresh + [card for card in begun if card.due_day <= now]
        begun += fresh
        for card in sitting:  # grows as it goes: a new or missed card comes back
            now += chance.uniform(15, 60) / 86_400
            time_us = start_us + round(now * MICROSECONDS_PER_DAY)
            event = Event(user, "", card.item, time_us, tags=[card.subject])
            if not card.stability_days:
                card.stability_days, card.last_day = 1.2 * math.exp(card.ease), now
                sitting.append(card)
                yield event._replace(quiz_type=STUDY)
                continue
            recall = 0.98 * (1 + (now - card.last_day) / (3 * card.stability_days)) ** -0.5
            passed = chance.random() < recall
            _learn(card, now, recall, passed, chance)
            if not passed:
                sitting.append(card)
            duration_ms = round(chance.lognormvariate(9.3 - recall - 0.3 * passed, 0.3))
            yield event._replace(result=float(passed), duration_ms=duration_ms)


def _learn(card: _Card, now: float, recall: float, passed: bool, chance: random.Random) -> None:
    if not passed:
        card.stability_days, card.interval_days = max(0.6 * card.stability_days, 0.4), 1.0
    elif now - card.last_day > 0.1:
        card.stability_days *= 1 + 12 * math.exp(0.3 * card.ease) * (1 - recall)
        card.interval_days *= 2.2
    card.last_day, card.due_day = now, now + card.interval_days * chance.uniform(0.5, 1.3)
