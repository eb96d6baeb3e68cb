"""Make a new model version from the stored log."""

from dataclasses import asdict
from typing import NamedTuple

from app.errors import ConflictError
from app.evaluation.refit import refit
from app.evaluation.suspects import answers_of, audited_part, judged_items
from app.events.times import now_us
from app.model.log import Log
from app.model.model import FORMAT, Model, default_model
from app.progress import Progress
from app.service.core import Service
from app.service.training.stored_log import read_stored_log
from app.store.catalog.suspects import Suspect, replace_suspects
from app.store.training import models

MOST_FITTED_EVENTS = 3_000_000
"""A larger log is sampled, so that a fit's time and memory stop growing."""


class Fitted(NamedTuple):
    model: Model
    version: models.Version  # numbered when it is stored
    objection: str | None = None


def fit_new_model(service: Service, progress: Progress) -> list[Fitted]:
    """The fit is last. The shipped defaults come before it if they are to stand in for it."""
    log, _, received_us, event_count = read_stored_log(service, progress, MOST_FITTED_EVENTS)
    with service.database.read() as connection:
        number = models.current_configuration(connection).model_version
        current = models.read_version(connection, number)
        active = service.shared.model(connection, current.version)
    _store_suspects(service, log)
    outdated = current.format < FORMAT
    defaults = Fitted(default_model(), models.Version(0, now_us(), 0, 0, {}))
    if outdated and not current.event_count and event_count < service.settings.refit_events:
        return [defaults]
    if not len(log):
        if outdated or current.event_count:  # nothing is left of what it was fitted to
            return [defaults._replace(version=defaults.version._replace(event_count=event_count))]
        raise ConflictError("there are no events to fit; import or post some first")

    # Today's code misreads an outdated model, so it is no standard to hold the new one to.
    unseen = received_us > (0 if outdated else current.received_until_us)
    received_until_us = int(received_us.max())
    del received_us
    done = refit(log, unseen, default_model() if outdated else active, progress)
    scores = {
        "compared_with": None if outdated or done.against_defaults else current.version,
        "held_out": done.held_out and done.held_out._asdict(),
        "due_shift": done.shift,
        "objection": done.objection,
        "accuracy": done.accuracy and asdict(done.accuracy),
    }
    version = models.Version(0, now_us(), event_count, received_until_us, scores)
    fitted = Fitted(done.model, version, done.objection)
    return [defaults, fitted] if outdated and done.objection else [fitted]


def _store_suspects(service: Service, log: Log) -> None:
    """The audit's suspect items, for the API to list."""
    broken = judged_items(answers_of(audited_part(log))).drop_nulls("fault")
    ids = log.catalog.ids[broken["item"].to_numpy()].tolist()
    found = dict(zip(ids, map(Suspect._make, broken.select(Suspect._fields).rows()), strict=True))
    with service.writing_shared() as connection:
        replace_suspects(connection, found)
