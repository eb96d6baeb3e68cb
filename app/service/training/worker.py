"""The background worker: rolls out editions, refits, and publishes live item effects."""

import logging
import time
from threading import Thread
from typing import NoReturn

from app.errors import UnavailableError
from app.evaluation.refit_due import CHECK_SECONDS, LastFit, refit_is_due
from app.events.times import now_us
from app.model.first_answers import PUBLISH_SECONDS
from app.model.model import FORMAT
from app.service.core import Service
from app.service.training.jobs import run_next_fit
from app.service.training.live_items import Publisher
from app.service.training.rollout import roll_out
from app.store import fits, models, users
from app.store.fits import FitState

_IDLE_SECONDS = 0.5

logger = logging.getLogger(__name__)


def work(service: Service) -> NoReturn:
    # On a thread of its own, since a fit or a roll-out can take many minutes.
    Thread(target=_keep_publishing, args=[Publisher(service)], daemon=True).start()
    next_check = time.monotonic()
    while True:
        try:
            if moved := roll_out(service):
                logger.info("Updated %d users", moved)
            if service.settings.auto_fit and time.monotonic() >= next_check:
                next_check = time.monotonic() + CHECK_SECONDS
                queue_refit_if_due(service)
            if run_next_fit(service):
                with service.database.read() as connection:
                    [fit] = fits.latest_fits(connection, 1)
                logger.info("Fit %d is %s: %s", fit.id, fit.state, fit.message)
        except UnavailableError as error:
            logger.warning("Will try again: %s", error)
            time.sleep(5)
        time.sleep(_IDLE_SECONDS)


def _keep_publishing(publisher: Publisher) -> NoReturn:
    while True:
        try:
            publisher.round()
        except UnavailableError:
            pass  # the main loop reports it
        except Exception:
            logger.exception("Could not publish live item effects")
        time.sleep(PUBLISH_SECONDS)


def queue_refit_if_due(service: Service) -> bool:
    with service.database.read() as connection:
        newest = models.read_version(connection, models.newest_version(connection))
        _, events = users.count_users(connection)
        latest = fits.latest_fits(connection, 1)
    last = LastFit(newest.event_count, newest.erased_events, outdated=newest.format < FORMAT)
    for fit in latest:
        if fit.finished_us is None:
            return False
        last = last._replace(ended_us=fit.finished_us, failed=fit.state == FitState.FAILED)
    if not refit_is_due(last, events, now_us(), service.settings.refit_events):
        return False
    with service.writing_shared() as connection:
        if fits.latest_fits(connection, 1) != latest:  # another worker was first
            return False
        fits.add_fit(connection, service.settings.auto_activate, now_us())
    return True
