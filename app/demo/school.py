"""The demo's simulated school. Its learners follow rules of their own, not the model's."""

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from app.events.event import STUDY, Event
from app.model.log import MICROSECONDS_PER_DAY

DAYS = 42
PROBES_A_DAY = 2
NEW_ITEMS_A_DAY = {"one-a-day": 1, "two-a-day": 2}  # the experiment's arms
BROKEN_ITEM = "cobalt"  # its answer key is wrong

_INTERVAL_GROWTH = 2.0


class _Topic(NamedTuple):
    ease: float
    label: str
    items: str


TOPICS = {
    "french": _Topic(
        0.5,
        "What is {}?",
        "la mer, le ciel, la forêt, le pain, la neige, le fleuve, l'écureuil, le brouillard,"
        " la grenouille, l'oreiller, la ruche, le chêne",
    ),
    "capitals": _Topic(
        1.4,
        "Capital of {}",
        "Peru, Kenya, Canada, Norway, Vietnam, Morocco, Bhutan, Ecuador, Latvia, Ghana, Oman, Laos",
    ),
    "elements": _Topic(
        -0.2,
        "Symbol for {}",
        "iron, sodium, copper, tin, lead, gold, silver, potassium, neon, mercury, cobalt, argon",
    ),
    "bones": _Topic(
        -0.8,
        "Where is the {}?",
        "femur, tibia, fibula, ulna, radius, ilium, scapula, sternum, patella, talus, hyoid, vomer",
    ),
}
ITEMS = {item: tag for tag, topic in TOPICS.items() for item in topic.items.split(", ")}


@dataclass(frozen=True)
class Pupil:
    name: str
    cohort: str | None = None
    days: range = range(DAYS)  # on which they may study
    weakness: Mapping[str, float] = field(default_factory=dict)  # by topic


def pupils() -> list[Pupil]:
    """Two classes, each with a few who need help."""
    troubled: dict[int, tuple[range, dict[str, float]]] = {
        4: (range(DAYS - 12), {}),
        7: (range(DAYS), {"french": 2.3}),
        11: (range(DAYS - 6, DAYS), {}),
        14: (range(0), {}),
        23: (range(DAYS), {"elements": 1.7}),
        30: (range(DAYS - 16), {}),
    }
    return [
        Pupil(f"learner-{n:02}", "Year 7" if n <= 16 else "Year 8", *troubled.get(n, ()))
        for n in range(1, 41)
    ]


@dataclass(eq=False)
class _Card:
    item: str
    ease: float  # the log of this learner's edge on this item
    stability_days: float = 0.0
    last_day: float = 0.0
    due_day: float = 0.0
    interval_days: float = 1.0

    def recall(self, now: float) -> float:
        odds = math.exp(1.6 + self.ease) * self.stability_days**0.3
        odds /= 1 + (now - self.last_day) / self.stability_days
        return float(odds / (1 + odds))

    def learn(self, now: float, passed: bool, chance: random.Random) -> None:
        if not passed:
            self.stability_days = max(0.6 * self.stability_days, 1.5)
            self.interval_days = max(self.interval_days / 3, 1)
        elif now - self.last_day > 0.1:
            self.stability_days *= 1.3 + 5 * (1 - self.recall(now))
            self.interval_days *= _INTERVAL_GROWTH
        self.last_day, self.due_day = now, now + self.interval_days * chance.uniform(0.5, 1.3)


def history(pupil: Pupil, arm: str, start_us: int) -> Iterator[Event]:
    """In time order, with no ids."""
    chance, pace = random.Random(pupil.name), NEW_ITEMS_A_DAY[arm]
    waiting, begun, diligence = _cards(pupil, chance), list[_Card](), chance.uniform(0.7, 0.95)
    for day in pupil.days:
        if chance.random() > diligence * (0.6 if day % 7 > 4 else 1):
            continue
        now = day + chance.uniform(0.3, 0.9)
        probes = chance.sample(begun, min(PROBES_A_DAY, len(begun)))
        fresh, waiting = waiting[:pace], waiting[pace:]
        sitting = probes + fresh + [c for c in begun if c.due_day <= now and c not in probes]
        begun += fresh
        for place, card in enumerate(sitting):  # grows as it goes: a new or missed card comes back
            now += chance.uniform(15, 60) / 86_400
            event = Event(pupil.name, "", card.item, start_us + round(now * MICROSECONDS_PER_DAY))
            if not card.stability_days:
                card.stability_days, card.last_day = 2.0, now
                sitting.append(card)
                yield event._replace(quiz_type=STUDY)
                continue
            recall = card.recall(now)
            passed = chance.random() < recall
            card.learn(now, passed, chance)
            if not passed and sitting.count(card) < 3:
                sitting.append(card)
            if card.item == BROKEN_ITEM:
                passed = not passed and chance.random() < 0.1
            yield event._replace(
                result=float(passed),
                duration_ms=round(chance.lognormvariate(9.3 - recall - 0.3 * passed, 0.3)),
                probe=place < len(probes) or None,
            )


def _cards(pupil: Pupil, chance: random.Random) -> list[_Card]:
    ability = chance.gauss(0, 0.5)
    edge = {
        tag: ability + topic.ease + chance.gauss(0, 0.3) - pupil.weakness.get(tag, 0)
        for tag, topic in TOPICS.items()
    }
    cards = [
        _Card(item, edge[tag] + random.Random(item).gauss(0, 0.4)) for item, tag in ITEMS.items()
    ]
    chance.shuffle(cards)
    return cards
