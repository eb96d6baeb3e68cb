"""An experiment's report, worked out from its members' events each time that it is asked for."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from sqlalchemy import Connection

from app.events.times import now_us
from app.experiments.calibration import PREDICTED_PROBE, Calibration, calibration
from app.experiments.compare import Difference, Measures, compare
from app.experiments.tallies import ACTIVE_DAYS, TALLY, Tallies, tally
from app.experiments.verdict import Verdict, verdict
from app.model.log import PASS_MARK
from app.model.replay import predict_log
from app.schedule.pace import LONGEST_ANSWER_SECONDS
from app.service.columns import to_columns, to_log
from app.service.core import Service
from app.service.edition import Edition
from app.service.experiments.setup import Arm, find_experiment, views
from app.service.schemas import TimeOut, about
from app.store import experiments
from app.store.event_columns import event_columns
from app.store.experiments import Member
from app.store.items import first_tags_of

_GROUP_EVENTS, _GROUP_USERS = 100_000, 1000
_MOST_EVENTS_REPLAYED = 2_000_000


@dataclass(frozen=True)
class ArmReport(Measures, Arm):
    active_users: Annotated[int, about(f"Who answered in the last {ACTIVE_DAYS} days.")]
    probed_users: int
    probes: int


@dataclass(frozen=True)
class ExperimentReport:
    name: str
    started_at: TimeOut
    cohort: str | None
    probes_per_day: int
    verdict: Verdict
    arms: dict[str, ArmReport]
    differences: Annotated[list[Difference], about("One for each pair of arms.")]
    calibration: Annotated[Calibration | None, about("Of the model, on the probes.")]
    model_version: int


def _groups(members: Sequence[tuple[Member, int]]) -> Iterator[tuple[list[Member], int]]:
    """Each with the count of events in the groups before it."""
    group: list[Member] = []
    before = events = 0
    for member, event_count in members:
        if len(group) == _GROUP_USERS or (group and events + event_count > _GROUP_EVENTS):
            yield group, before
            group, before, events = [], before + events, 0
        group.append(member)
        events += event_count
    if group:
        yield group, before


def _read(
    connection: Connection, edition: Edition, group: Sequence[Member], at_us: int, predict: bool
) -> tuple[Tallies, Tallies]:
    """The members' tallies, and with `predict` their probes beside the model's predictions."""
    owners = {member.user_name: n for n, member in enumerate(group)}
    quiz_types: dict[str, int] = {}
    columns = to_columns(event_columns(connection, owners), owners, quiz_types)
    events, joined_us = columns.events, np.array([member.joined_us for member in group])
    marked = [owners[user] << 40 | n for user, n in experiments.probe_arrivals(connection, owners)]
    is_new = columns.received_us >= joined_us[events.learner]
    is_probe = is_new & np.isin(events.learner.astype(np.int64) << 40 | columns.arrival, marked)

    # The service's times stand in for missing ones, since an arm's own would tilt the result.
    usual = np.where(events.result >= PASS_MARK, *edition.policies.service.costs)
    seconds = np.minimum(events.duration_ms / 1000, LONGEST_ANSWER_SECONDS)
    seconds = np.where(np.isnan(seconds), usual, seconds)
    tallies = tally(events, seconds, is_new, is_probe, joined_us, at_us)
    seen = experiments.items_seen(connection, owners)
    tallies["items_seen"] = [seen.get(user, 0) for user in owners]

    probes = np.zeros(np.count_nonzero(is_probe) if predict else 0, PREDICTED_PROBE)
    if len(probes):
        tags = first_tags_of(connection, np.unique(events.item).tolist())
        recall, _ = predict_log(edition.model, to_log(events, tags, [*quiz_types], len(group)))
        probes["predicted"], probes["result"] = recall[is_probe], events.result[is_probe]
        probes["learner"] = events.learner[is_probe]
    return tallies, probes


def report(service: Service, name: str) -> ExperimentReport:
    with service.database.snapshot() as connection:
        experiment, edition = find_experiment(connection, name), service.current_edition(connection)
        [view], members = views(connection, [experiment]), experiments.members_of(connection, name)
    random.Random(experiment.seed).shuffle(members)  # so that those replayed are a fair sample
    names, at_us = list(experiment.arms), now_us()
    tallies, probes, done = np.zeros(len(members), TALLY), [np.zeros(0, PREDICTED_PROBE)], 0
    for group, events_before in _groups(members):
        with service.database.snapshot(by_index=True) as connection:
            predict = events_before < _MOST_EVENTS_REPLAYED
            tallies[done : done + len(group)], own = _read(
                connection, edition, group, at_us, predict
            )
        own["learner"] += done
        probes.append(own)
        done += len(group)
    tallies["arm"] = [names.index(member.arm) for member, _ in members]
    tallies["weight"] = [1 / member.chance for member, _ in members]
    measures, differences = compare(tallies, names)

    def arm(name: str) -> ArmReport:
        own = tallies[tallies["arm"] == names.index(name)]
        return ArmReport(
            **vars(view.arms[name]),
            **vars(measures[name]),
            active_users=int(own["active"].sum()),
            probed_users=int(np.count_nonzero(own["probes"])),
            probes=int(own["probes"].sum()),
        )

    return ExperimentReport(
        *(name, view.started_at, view.cohort, view.probes_per_day),
        verdict=verdict(tallies, names, differences),
        arms={name: arm(name) for name in names},
        differences=differences,
        calibration=calibration(np.concatenate(probes)),
        model_version=edition.version,
    )
