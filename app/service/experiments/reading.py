"""Reading an experiment's members from the log, a few at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.events.times import now_us
from app.experiments.calibration import PREDICTED_PROBE
from app.experiments.draws import sampling_key
from app.experiments.tallies import TALLY, Tallies, tally
from app.model.log import PASS_MARK
from app.model.replay import predict_log
from app.schedule.queue.pace import LONGEST_ANSWER_SECONDS
from app.service.configuration import Configuration
from app.service.core import Service
from app.service.experiments.probes import may_be_probed
from app.service.state.columns import to_columns, to_log
from app.service.state.context import Context
from app.service.state.groups import grouped
from app.store.catalog.items import tags_of
from app.store.log.columns import whole_logs
from app.store.users import experiments
from app.store.users.experiments import Experiment, Member

# A read has only so long, so a report of a very large experiment rests on a sample.
_MOST_MEMBERS, _MOST_PROBED, _MOST_EVENTS = 100_000, 20_000, 4_000_000
_MOST_EVENTS_REPLAYED = 1_000_000


def _read(
    connection: Connection, configuration: Configuration, group: Sequence[Member], predict: bool
) -> tuple[Tallies, NDArray[np.void]]:
    """The members' tallies, and with `predict` their probes beside the model's predictions."""
    owners = {member.user_name: n for n, member in enumerate(group)}
    quiz_types: dict[str, int] = {}
    columns = to_columns(whole_logs(connection, owners), owners, quiz_types)
    events, joined_us = columns.events, np.array([member.joined_us for member in group])
    is_new = columns.received_us >= joined_us[events.learner]
    is_probe = is_new & columns.probe

    # The service's times stand in for missing ones, since an arm's own would tilt the result.
    usual = np.where(events.result >= PASS_MARK, *configuration.policies.service.costs)
    seconds = np.minimum(events.duration_ms / 1000, LONGEST_ANSWER_SECONDS)
    seconds = np.where(np.isnan(seconds), usual, seconds)
    tallies = tally(events, seconds, is_new, is_probe, joined_us, now_us())

    probes = np.zeros(np.count_nonzero(is_probe) if predict else 0, PREDICTED_PROBE)
    if len(probes):
        tags = tags_of(connection, np.unique(events.item).tolist())
        log = to_log(events, tags, [*quiz_types], len(group), configuration.policies.skills)
        recall, _ = predict_log(configuration.model, log)
        probes["predicted"], probes["result"] = recall[is_probe], events.result[is_probe]
        probes["learner"] = events.learner[is_probe]
    return tallies, probes


def _read_whole(
    service: Service, configuration: Configuration, group: Sequence[Member], predict: bool
) -> tuple[Tallies, NDArray[np.void]]:
    with service.database.snapshot(by_index=True) as connection:
        tallies, probes = _read(connection, configuration, group, predict)
    probed = [group[row].user_name for row in np.flatnonzero(tallies["probes"]).tolist()]
    learners = service.learners.load(probed, keep=False)
    tables = {name: Context.now(service, own).with_skills() for name, own in learners.items()}
    seen = {name: may_be_probed(tables[name], own.profile).sum() for name, own in learners.items()}
    tallies["items_seen"] = [seen.get(member.user_name, 0) for member in group]
    return tallies, probes


def read_members(
    service: Service, configuration: Configuration, experiment: Experiment
) -> tuple[Tallies, NDArray[np.void]]:
    """A tally for each member who is read, and probes beside the predictions for them."""
    with service.database.snapshot() as connection:
        members = experiments.members_of(connection, experiment.name)
    # Those who are read or replayed are then a fair sample, and much the same from day to day.
    members.sort(key=lambda each: sampling_key(experiment.seed, each[0].user_name))
    del members[_MOST_MEMBERS:]
    tallies, probes, done = np.zeros(len(members), TALLY), [np.zeros(0, PREDICTED_PROBE)], 0
    names, events_before = list(experiment.arms), 0
    for sized in grouped(members):
        if events_before >= _MOST_EVENTS or np.count_nonzero(tallies["probes"]) >= _MOST_PROBED:
            break
        group, predict = list(sized), events_before < _MOST_EVENTS_REPLAYED
        tallies[done : done + len(group)], own = _read_whole(service, configuration, group, predict)
        own["learner"] += done
        probes.append(own)
        done, events_before = done + len(group), events_before + sum(sized.values())
    tallies["arm"] = [names.index(member.arm) for member, _ in members]
    tallies["weight"] = [1 / member.chance for member, _ in members]
    return tallies[:done], np.concatenate(probes)
