"""Small logs and models for the model's tests."""

import numpy as np

from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Kind, Log
from app.model.model import Model, default_model
from app.model.params import RANGES
from app.model.predict import present_curves, recall_at, scheduled_curves
from app.model.records import MEMORY
from app.model.replay import new_memories, replay

QUIZ_TYPES = ["recall", "recognition", "novel"]
START_US = 1_700_000_000_000_000
MINUTE = 1 / 1440
GAPS = np.array([0, *np.geomspace(1e-6, 3_652_500, 120)])


def microseconds(days):
    return START_US + np.rint(np.asarray(days, float) * MICROSECONDS_PER_DAY).astype(np.int64)


def history(days, result=1.0, tags=(), **columns):
    """One learner's events, on one item unless `item` says otherwise."""
    given = dict.fromkeys(Events._fields, 0) | {"duration_ms": np.nan, "feedback": True}
    given |= {"time_us": microseconds(days), "result": result, **columns}
    events = Events._make(np.broadcast_to(given[name], len(days)) for name in Events._fields)
    count = int(events.item.max(initial=0)) + 1
    return Log(events, Catalog(np.arange(count), [tags] * count), QUIZ_TYPES, 1)


class Person:
    """One learner, who answers ten seconds apart and can be asked about between sittings."""

    def __init__(self, tags, skills=(), model=None):
        self.model, self.state = model or default_model(), None
        self.catalog = Catalog(np.arange(len(tags)), tags, frozenset(skills))
        self.memories = new_memories(len(tags))

    def sit(self, day, items, result, **columns):
        time_us = microseconds(day + np.arange(len(items)) * MINUTE / 6)
        events = Events.of(item=items, time_us=time_us, result=result, **columns)
        log = Log(events, self.catalog, QUIZ_TYPES, 1)
        rows = log.memories.item
        (self.state,), self.memories[rows] = replay(
            self.model, log, [self.state], self.memories[rows]
        )
        return self

    def recall(self, day):
        curves = present_curves(self.model, self.state, self.catalog, self.memories)
        return recall_at(self.model, curves, microseconds(day), "recall")


def messy_log(seed, size=600, learners=5, items=14):
    """Every kind of event and every field, with gaps from nothing to months."""
    random = np.random.default_rng(seed)
    gaps = random.choice([0, 1e-4, 3e-3, 0.1, 2, 40], size, p=[0.05, 0.4, 0.25, 0.1, 0.15, 0.05])
    kind = random.choice(len(Kind), size, p=[0.76, 0.1, 0.02, 0.02, 0.02, 0.02, 0.06])
    result = random.choice([0, 0.5, 1], size, p=[0.3, 0.1, 0.6])
    events = Events(
        learner=np.sort(random.integers(learners, size=size)),
        item=random.integers(items, size=size),
        time_us=microseconds(np.cumsum(gaps * random.random(size))),
        kind=kind,
        quiz=random.integers(len(QUIZ_TYPES), size=size),
        result=np.where(np.isin(kind, [Kind.REVIEW, Kind.PLACEMENT]), result, np.nan),
        grade=random.integers(5, size=size),
        duration_ms=random.choice([np.nan, 0, 900, 4000, 20_000, 2**31], size),
        choices=random.choice([0, 0, 0, 2, 1000], size),
        feedback=random.random(size) < 0.8,
    )
    names = [f"tag {n}" for n in range(40)]
    tags = [tuple(random.permutation(names[:6])[: n % 4].tolist()) for n in range(items - 1)]
    ids, skills = random.permutation(items) * 7 + 1, frozenset(names[4:8])
    catalog = Catalog(ids, [*tags, tuple(names[:32])], skills)
    return Log(events, catalog, QUIZ_TYPES, learners)


def wild_model(seed):
    """Parameters from anywhere within their bounds, a third of them on a bound."""
    random = np.random.default_rng(seed)
    shares = np.clip(random.uniform(-0.25, 1.25, len(RANGES)), 0, 1)
    return Model(
        {
            name: min(low + share * (high - low), high)
            for (name, (low, _, high)), share in zip(RANGES.items(), shares, strict=True)
        }
    )


def with_parameters(model, **changes):
    return Model({**model.parameters, **changes}, model.quizzes, model.items, model.quiz_type)


def with_fixed_learners(model):
    """The same model, but with learners who never change."""
    fixed = ("spread.", "drift.", "weight.experience")
    return with_parameters(model, **{name: 0.0 for name in RANGES if name.startswith(fixed)})


def recall_after(model, memory, days, quiz_type="recall", choices=0):
    """Along one memory's scheduled curve, at these days after its last event."""
    last_us = int(memory.view(MEMORY)["curve"]["time_us"].item())
    curves = np.repeat(scheduled_curves(memory.reshape(1, -1)), len(days), axis=0)
    return recall_at(model, curves, last_us + microseconds(days) - START_US, quiz_type, choices)
