"""Do due times agree with predictions, and hold steady? python benchmarks/due_times.py LOG

Each learner of LOG is replayed with all curves redrawn at checkpoints, as the service does. At ten
moments of each history, due times still to come are compared with the prediction for them. Then a
twin of the learner has one bad sitting, and the other cards' intervals are compared.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from real_logs import read_log

from app.model.fit.fitter import fit
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY, Events, Log
from app.model.model import Model, default_model
from app.model.predict import (
    days_until,
    lasting_curves,
    present_curves,
    recall_at,
    scheduled_curves,
    with_curves,
)
from app.model.records import CURVE
from app.model.replay import as_records, is_seen, new_memories, replay
from app.schedule.apply import FEWEST_EVENTS_BETWEEN_REDRAWS, MEMORIES_REDRAWN_PER_EVENT

TARGET, TOLERANCE = 0.9, 0.03
MOMENTS = 10
BAD_ANSWERS = 30
SHORTEST_DAYS, LONGEST_DAYS = 1, 3650  # intervals outside these are set by a policy's limits


class Learner(NamedTuple):
    model: Model
    log: Log
    state: bytes | None
    memories: Floats  # by item of the catalog
    done: int  # rows of the log

    def after(self, events: Events) -> "Learner":
        part, memories = replace(self.log, events=events), self.memories.copy()
        items = part.memories.item
        (state,), memories[items] = replay(self.model, part, [self.state], memories[items])
        return self._replace(state=state, memories=memories, done=self.done + len(part))

    def until(self, row: int) -> "Learner":
        return self.after(Events._make(column[self.done : row] for column in self.log.events))

    def redrawn(self) -> "Learner":
        curves = lasting_curves(self.model, self.state, self.log.catalog, self.memories)
        return self._replace(memories=with_curves(self.memories, curves))

    def intervals(self) -> Floats:
        days = days_until(self.model, scheduled_curves(self.memories), TARGET, self.model.quiz_type)
        return np.where((days > SHORTEST_DAYS) & (days < LONGEST_DAYS), days, np.nan)


def moments(model: Model, log: Log) -> Iterator[Learner]:
    """At the ends of sittings, spread evenly over the history."""
    ends = np.flatnonzero(np.diff(log.events.time_us, append=2**62) > MICROSECONDS_PER_DAY / 24) + 1
    evenly = np.linspace(0, len(log), MOMENTS + 1)[1:]
    learner, checkpoint = Learner(model, log, None, new_memories(len(log.catalog.ids)), 0), 0
    for end in np.unique(ends[np.searchsorted(ends, evenly)]):
        while checkpoint <= end:
            learner = learner.until(checkpoint).redrawn()
            checkpoint += max(
                FEWEST_EVENTS_BETWEEN_REDRAWS,
                is_seen(learner.memories).sum() // MEMORIES_REDRAWN_PER_EVENT,
            )
        yield (learner := learner.until(end))


def misses_of_target(learner: Learner) -> Floats:
    model, log, state, memories, done = learner
    curves = present_curves(model, state, log.catalog, memories)
    due_us = as_records(curves, CURVE)["time_us"] + learner.intervals() * MICROSECONDS_PER_DAY
    coming = due_us > log.events.time_us[done - 1]
    recall = recall_at(model, curves[coming], due_us[coming].astype(np.int64), model.quiz_type)
    return recall - TARGET


def moves_by_a_bad_sitting(learner: Learner) -> Floats:
    """The next day, they miss some cards drawn at random."""
    seen, last = np.flatnonzero(is_seen(learner.memories)), learner.done - 1
    missed = np.random.default_rng(0).permutation(seen)[:BAD_ANSWERS]
    times_us = learner.log.events.time_us[last] + MICROSECONDS_PER_DAY
    times_us += 10**7 * np.arange(len(missed))
    sitting = Events.of(item=missed, time_us=times_us, result=0)
    ratio = learner.after(sitting).redrawn().intervals() / learner.redrawn().intervals()
    ratio[missed] = np.nan
    return np.asarray(np.abs(ratio[~np.isnan(ratio)] - 1))


def report(model: Model, log: Log) -> None:
    misses, moves = [], []
    for run in log.runs(1):
        own = log.part(*run)
        items, positions = np.unique(own.events.item, return_inverse=True)
        catalog = replace(own.catalog, ids=own.catalog.ids[items])
        catalog = replace(catalog, tags=[own.catalog.tags[item] for item in items])
        own = replace(own, events=own.events._replace(item=positions), catalog=catalog)
        learners = list(moments(model, own))
        misses.append(np.concatenate([misses_of_target(learner) for learner in learners]))
        moves.append(moves_by_a_bad_sitting(learners[-1]))
    for title, errors, limit in (
        ("due times within 3 points of the target", misses, TOLERANCE),
        ("intervals moved under a tenth by a bad sitting", moves, 0.1),
    ):
        within = [np.abs(own) < limit for own in errors if len(own)]
        by_learner = " ".join(f"{own.mean():.0%}" for own in within)
        print(f"  {title}: {np.concatenate(within).mean():.1%} (by learner: {by_learner})")
    print("  median move by learner:", " ".join(f"{np.median(m):.1%}" for m in moves if len(m)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, nargs="+", help="CSV files, read as one log")
    log = read_log(*parser.parse_args().log)[0]
    for name, model in (("defaults", default_model()), ("fitted", fit(log))):
        print(name)
        report(model, log)
