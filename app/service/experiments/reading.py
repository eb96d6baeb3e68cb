"""Reading an experiment's members from the log, a few at a time."""

from collections.abc import Sequence
from itertools import pairwise
from operator import itemgetter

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
from app.service.columns import to_columns, to_log
from app.service.core import Service
from app.service.edition import Edition
from app.service.experiments.probes import may_be_probed
from app.service.ingest.upgrade import rebuilding_stale
from app.service.planning.bulk import BulkReader
from app.service.user_groups import grouped
from app.store import experiments
from app.store.event_columns import event_columns
from app.store.experiments import Experiment, Member
from app.store.items import first_tags_of
from app.store.users import find_users

# A read has only so long, so a report of a very large experiment rests on a sample.
_MOST_MEMBERS, _MOST_PROBED, _MOST_EVENTS = 100_000, 20_000, 4_000_000
_MOST_EVENTS_REPLAYED = 1_000_000


def _items_seen(reader: BulkReader, connection: Connection, names: Sequence[str]) -> dict[str, int]:
    profiles, counts = experiments.profiles(connection, names), {}
    for _, users, table in reader.snapshots(connection, find_users(connection, names)):
        starts = table.owner.searchsorted(np.arange(len(users) + 1))
        for user, (start, end) in zip(users, pairwise(starts), strict=True):
            own = table.take(np.arange(start, end))
            counts[user.name] = int(may_be_probed(own, profiles[user.name]).sum())
    return counts


def _read(
    connection: Connection, edition: Edition, group: Sequence[Member], predict: bool
) -> tuple[Tallies, NDArray[np.void]]:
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
    tallies = tally(events, seconds, is_new, is_probe, joined_us, now_us())

    probes = np.zeros(np.count_nonzero(is_probe) if predict else 0, PREDICTED_PROBE)
    if len(probes):
        tags = first_tags_of(connection, np.unique(events.item).tolist())
        recall, _ = predict_log(edition.model, to_log(events, tags, [*quiz_types], len(group)))
        probes["predicted"], probes["result"] = recall[is_probe], events.result[is_probe]
        probes["learner"] = events.learner[is_probe]
    return tallies, probes


@rebuilding_stale
def _read_whole(
    service: Service, reader: BulkReader, edition: Edition, group: Sequence[Member], predict: bool
) -> tuple[Tallies, NDArray[np.void]]:
    with service.database.snapshot(by_index=True) as connection:
        tallies, probes = _read(connection, edition, group, predict)
        probed = [group[row].user_name for row in np.flatnonzero(tallies["probes"]).tolist()]
        seen = _items_seen(reader, connection, probed)
    tallies["items_seen"] = [seen.get(member.user_name, 0) for member in group]
    return tallies, probes


def read_members(
    service: Service, edition: Edition, experiment: Experiment
) -> tuple[Tallies, NDArray[np.void]]:
    """A tally for each member who is read, and probes beside the predictions for them."""
    with service.database.snapshot() as connection:
        members = experiments.members_of(connection, experiment.name)
    # Those who are read or replayed are then a fair sample, and much the same from day to day.
    members.sort(key=lambda each: sampling_key(experiment.seed, each[0].user_name))
    del members[_MOST_MEMBERS:]
    tallies, probes, done = np.zeros(len(members), TALLY), [np.zeros(0, PREDICTED_PROBE)], 0
    reader, names, events_before = BulkReader(service), list(experiment.arms), 0
    for sized in grouped(members, itemgetter(1)):
        if events_before >= _MOST_EVENTS or np.count_nonzero(tallies["probes"]) >= _MOST_PROBED:
            break
        group, predict = [member for member, _ in sized], events_before < _MOST_EVENTS_REPLAYED
        tallies[done : done + len(group)], own = _read_whole(
            service, reader, edition, group, predict
        )
        own["learner"] += done
        probes.append(own)
        done, events_before = done + len(group), events_before + sum(size for _, size in sized)
    tallies["arm"] = [names.index(member.arm) for member, _ in members]
    tallies["weight"] = [1 / member.chance for member, _ in members]
    return tallies[:done], np.concatenate(probes)
