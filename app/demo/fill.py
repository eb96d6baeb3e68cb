"""Filling an empty install with a simulated school, for trying Recall out."""

from app.demo.course import teach_a_course
from app.demo.school import (
    DAYS,
    ITEMS,
    NEW_ITEMS_A_DAY,
    PROBES_A_DAY,
    TOPICS,
    Pupil,
    history,
    pupils,
)
from app.events.event import Event, with_ids
from app.events.times import now_us
from app.model.log import MICROSECONDS_PER_DAY
from app.service.assignments.setup import AssignmentSettings, change_assignment
from app.service.core import Service
from app.service.ingest.record import record
from app.service.query.items import change_items
from app.service.query.users import change_user
from app.service.training.jobs import fit_now
from app.service.training.warming import warm_users
from app.store.training import models
from app.store.users.experiments import Experiment, save_experiment

GUEST = "dashboard-guest"

_EXPERIMENT = "new-items"
_DAYS_SINCE_FIT = 3


def fill_with_a_school(service: Service) -> None:
    start_us = now_us() - DAYS * MICROSECONDS_PER_DAY
    change_items(
        service,
        {
            item: {"tags": [tag], "label": TOPICS[tag].label.format(item)}
            for item, tag in ITEMS.items()
        },
    )
    teach_a_course(service, start_us)  # before the experiment, so that its pupils stay out of it
    # Stored directly, to give it a past and the same arms every time.
    arms = {arm: {"share": 1, "policy": None} for arm in NEW_ITEMS_A_DAY}
    experiment = Experiment(_EXPERIMENT, start_us, 1, None, PROBES_A_DAY, arms)
    with service.writing_shared() as connection:
        save_experiment(connection, experiment)
        models.add_configuration(connection, models.current_configuration(connection))

    events: list[Event] = []
    for pupil in (*pupils(), Pupil(GUEST)):
        settings = {"enrolled_tags": list(TOPICS), "cohorts": pupil.cohort and [pupil.cohort]}
        arm = change_user(service, pupil.name, settings).experiments[_EXPERIMENT]
        events += with_ids(history(pupil, arm, start_us))
    # The last days come after the fit, so that there are reviews which it has not seen.
    fit_us = start_us + (DAYS - _DAYS_SINCE_FIT) * MICROSECONDS_PER_DAY
    record(service, [event for event in events if (event.time_us or 0) < fit_us])
    fit_now(service, activate=True)
    record(service, [event for event in events if (event.time_us or 0) >= fit_us])
    due_us = now_us() + 5 * MICROSECONDS_PER_DAY
    work = AssignmentSettings.model_construct(tags=["capitals"], due_at=due_us)
    change_assignment(service, "Year 8", "Capitals test", work)
    warm_users(service)
