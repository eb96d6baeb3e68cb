"""Fit the shipped default parameters: python benchmarks/fit_defaults.py LOGS

One set of shared parameters is fitted to all training files at once. Each log keeps its own item
effects and quiz types, which are then thrown away.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from real_logs import training_logs
from scipy.optimize import approx_fprime
from scipy.special import logit

import app.model
from app.model.fit.item_effects import ItemEffects
from app.model.fit.objective import Objective, Space, tested_quiz_types
from app.model.fit.optimise import Descent, Evaluation
from app.model.fit.pieces import sample_learners
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Log
from app.model.model import Model
from app.model.params import RANGES
from app.model.replay import predict_log

# An empty install is taken to hold flashcards, so their quiz type is the neutral one and their logs
# count for more. Otherwise every log counts the same, whatever its length.
FLASHCARD_QUIZ_TYPE = "self_graded"
EVENTS_EACH, FLASHCARD_EVENTS_EACH = 5_000, 20_000
SAMPLE_SIZE = 100_000
ROUNDS = (0, 0, 6, 10, 20, 30)
# Schedulers review the easy cards late, so their logs hide forgetting. The defaults keep the decay
# that they start with, which is about that of experiments with assigned gaps, and leave it to an
# install's own log to argue for a flatter one.
HELD = (
    *("weight.decay", "weight.late_decay", "weight.slow_decay", "weight.far_decay"),
    *("log_late_stabilities", "log_slow_days", "slow_span", "log_far_days", "far_span"),
)
# These logs are of people who mostly knew the subject, and their item effects take up differences
# that an empty install must learn. So what bears on tags is not fitted to them, but set afterwards.
SET = (
    *("transfer", "tag_variance", "tag_pass_gain", "tag_miss_gain", "tag_miss_loss"),
    *("log_tag_days", "tag_growth", "tag_pass_growth", "weight.away"),
    *("weakest_pull", "tag_drift", "skill_boost"),
    *(
        f"{part}.{t}"
        for part in ("weight", "spread", "drift")
        for t in ("tag_strength", "practice")
    ),
    # They also have too few learners with reviews to show how unlike people can be.
    *("spread.seen", "spread.age", "spread.same_day", "drift.age"),
)
HELD_FAST = 1e6
# Judgements about a new learner, which the logs leave loose: the days of one item's reviews, their
# results, and the recall expected at the last of them.
JUDGEMENTS = (
    # Were an unseen item at over a half, their first item would have no half-life.
    ([0], [1], 0.43),
    # In experiments, a third of a lesson is left after two weeks, and more once it is relearnt.
    ([0, 0.002, 14], [0, 1, 1], 0.37),
    ([0, 0.002, 7, 7.002, 37], [0, 1, 0, 1, 1], 0.41),
    ([0, 0.002, 30, 30.002, 200], [0, 1, 0, 1, 1], 0.2),
    # A first pass lasts a few days, intervals grow about threefold, and a lapse sets them back.
    ([0, 2.5], [1, 1], 0.9),
    ([0, 2.5, 13], [1, 1, 1], 0.9),
    ([0, 2.5, 13, 50], [1, 1, 1, 1], 0.9),
    ([0, 2.5, 13, 50, 160, 460], [1, 1, 1, 1, 1, 1], 0.9),
    ([0, 2.5, 13, 50, 160, 160.01, 175], [1, 1, 1, 1, 0, 1, 1], 0.9),
)
JUDGEMENT_PRECISION = 1e4  # in log-odds
START = Model({name: bounds.start for name, bounds in RANGES.items()})


class Member:
    """One log's share of the joint fit. Its quiz types start at `offset` in the joint vector."""

    def __init__(self, log: Log, offset: int) -> None:
        log = sample_learners(log, SAMPLE_SIZE)
        tested = tested_quiz_types(log)
        own = [quiz for quiz in tested if log.quiz_types[quiz] != FLASHCARD_QUIZ_TYPE]
        self.weight = (EVENTS_EACH if own == tested else FLASHCARD_EVENTS_EACH) / len(log)
        self.space = Space(START, log.quiz_types, own)
        extra = len(self.space.centre) - len(RANGES)
        self.places = np.concatenate([np.arange(len(RANGES)), offset + np.arange(extra)])
        self.items = ItemEffects(log)

    def parameters(self, point: Floats) -> dict[str, float]:
        return self.space.named(point[self.places])[0] | {name: RANGES[name].start for name in SET}

    def refresh(self, point: Floats) -> None:
        self.items.refresh(*self.space.records(point[self.places]))
        self.objective = Objective(self.space, self.items)


def judgement_penalty(member: Member, point: Floats) -> Evaluation:
    days, results, recalls = zip(*JUDGEMENTS, strict=True)
    lengths = [len(own) for own in days]
    events = Events.of(
        item=np.zeros(sum(lengths)),
        learner=np.repeat(np.arange(len(days)), lengths),
        time_us=np.concatenate(days) * MICROSECONDS_PER_DAY,
        result=np.concatenate(results),
    )
    log = Log(events, Catalog(np.zeros(1, np.int64), [()]), [FLASHCARD_QUIZ_TYPE], len(days))

    def excess(at: Floats) -> Floats:
        predicted = predict_log(Model(member.parameters(at)), log)[0]
        return np.asarray(logit(predicted[np.cumsum(lengths) - 1]) - logit(recalls))

    here, slopes = excess(point), approx_fprime(point, excess, 1e-6)
    parts = here @ here / 2, here @ slopes, slopes.T @ slopes
    return Evaluation._make(JUDGEMENT_PRECISION * part for part in parts)


def fit_together(logs: Sequence[Log]) -> Model:
    members, size = [], len(RANGES)
    for log in logs:
        members.append(Member(log, size))
        size += len(members[-1].places) - len(RANGES)
    centre, precision = np.zeros(size), np.zeros(size)
    for member in members:
        centre[member.places] = member.space.centre
        precision[member.places] = member.space.precision
    precision[[list(RANGES).index(name) for name in HELD]] = HELD_FAST

    def joint(point: Floats) -> Evaluation:
        loss, gradient, scatter = judgement_penalty(members[0], point)
        for member in members:
            own = member.objective(point[member.places])
            loss += member.weight * own.loss
            gradient[member.places] += member.weight * own.gradient
            scatter[np.ix_(member.places, member.places)] += member.weight * own.scatter
        return Evaluation(loss, gradient, scatter)

    descent = Descent(centre, precision, centre)
    for passes in ROUNDS:
        if passes:
            descent.descend(joint, passes)
        for member in members:
            member.refresh(descent.point)
    parameters = members[0].parameters(descent.point)
    return Model({name: float(f"{value:.5g}") for name, value in parameters.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder of */train.csv.gz")
    shipped = Path(app.model.__file__).with_name("defaults.json")
    parser.add_argument("--output", type=Path, default=shipped)
    arguments = parser.parse_args()
    model = fit_together(list(training_logs(arguments.logs).values()))
    arguments.output.write_text(json.dumps(dict(model.parameters), indent=2) + "\n")
    print(f"wrote {len(model.parameters)} parameters to {arguments.output}")
