"""Do due times agree with predictions, and hold steady? python benchmarks/due_times.py LOG

Each learner of LOG is replayed with all curves redrawn at checkpoints, as the service does. At ten
moments of each history, due times still to come are compared with the prediction for them. Two
thirds of the way through, a twin of the learner misses 30 answers in a row, and the intervals of
other cards are compared: at once, and when both have gone on as the log does for ten days.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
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
from app.schedule.memories.apply import FEWEST_EVENTS_BETWEEN_REDRAWS, MEMORIES_REDRAWN_PER_EVENT

TARGET, TOLERANCE = 0.9, 0.03
MOMENTS = 10
BAD_ANSWERS, DAYS_ON = 30, (0, 10)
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


def newcomer(model: Model, log: Log) -> Learner:
    return Learner(model, log, None, new_memories(len(log.catalog.ids)), 0)


def sitting_ends(log: Log) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(log.events.time_us, append=2**62) > MICROSECONDS_PER_DAY / 24) + 1


def moments(model: Model, log: Log) -> Iterator[Learner]:
    """At the ends of sittings, spread evenly over the history."""
    ends, evenly = sitting_ends(log), np.linspace(0, len(log), MOMENTS + 1)[1:]
    learner, checkpoint = newcomer(model, log), 0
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


def moves_by_a_bad_sitting(model: Model, log: Log) -> list[float]:
    """The median change in the other cards' intervals, at each of `DAYS_ON`."""
    ends, time_us = sitting_ends(log), log.events.time_us
    start = ends[len(ends) * 2 // 3 - 1]
    bad, result = slice(start, start + BAD_ANSWERS), log.events.result.copy()
    result[bad] = 0
    twins = log, replace(log, events=log.events._replace(result=result))
    moves = []
    for days in DAYS_ON:
        end = max(bad.stop, np.searchsorted(time_us, time_us[start] + days * MICROSECONDS_PER_DAY))
        usual, after = (newcomer(model, twin).until(end).redrawn().intervals() for twin in twins)
        moves.append(
            float(np.nanmedian(np.abs(np.delete(after / usual, log.events.item[bad]) - 1)))
        )
    return moves


def report(model: Model, log: Log) -> None:
    within, moves = [], []
    for run in log.runs(1):
        own = log.part(*run)
        items, positions = np.unique(own.events.item, return_inverse=True)
        catalog = replace(own.catalog, ids=own.catalog.ids[items])
        catalog = replace(catalog, tags=[own.catalog.tags[item] for item in items])
        own = replace(own, events=own.events._replace(item=positions), catalog=catalog)
        misses = np.concatenate([misses_of_target(learner) for learner in moments(model, own)])
        within.append(np.abs(misses) < TOLERANCE)
        moves.append(moves_by_a_bad_sitting(model, own))
    by_learner = " ".join(f"{own.mean():.0%}" for own in within)
    print(f"  within 3 points: {np.concatenate(within).mean():.1%}; by learner: {by_learner}")
    for days, column in zip(DAYS_ON, np.transpose(moves), strict=True):
        by_learner = " ".join(f"{move:.0%}" for move in column)
        print(f"  moved {days} days after a bad sitting: {np.median(column):.1%}; {by_learner}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, nargs="+", help="CSV files, read as one log")
    log = read_log(*parser.parse_args().log)[0]
    for name, model in (("defaults", default_model()), ("fitted", fit(log))):
        print(name)
        report(model, log)
