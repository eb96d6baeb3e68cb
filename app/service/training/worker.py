"""The background worker: rolls out editions, runs fits, and refits when enough has happened."""

import logging
import time
from typing import NoReturn

from app.errors import UnavailableError
from app.events.times import MICROSECONDS_PER_SECOND, now_us
from app.service.core import Service
from app.service.training.jobs import run_next_fit
from app.service.training.rollout import roll_out
from app.store import fits, models, users
from app.store.fits import FitState

_IDLE_SECONDS = 0.5
_REFIT_CHECK_SECONDS = 10.0
_REST_US = 3600 * MICROSECONDS_PER_SECOND
_GROWTH_WORTH_A_FIT = 0.1

logger = logging.getLogger(__name__)


def work(service: Service) -> NoReturn:
    next_check = time.monotonic()
    while True:
        try:
            if moved := roll_out(service):
                logger.info("Updated %d users", moved)
            if service.settings.auto_fit and time.monotonic() >= next_check:
                next_check = time.monotonic() + _REFIT_CHECK_SECONDS
                queue_refit_if_due(service)
            if run_next_fit(service):
                with service.database.read() as connection:
                    [fit] = fits.latest_fits(connection, 1)
                logger.info("Fit %d is %s: %s", fit.id, fit.state, fit.message)
        except UnavailableError as error:
            logger.warning("Will try again: %s", error)
            time.sleep(5)
        time.sleep(_IDLE_SECONDS)


def queue_refit_if_due(service: Service) -> bool:
    """Due when the log has doubled since the last fit, or grown a tenth and an hour has passed."""
    with service.database.read() as connection:
        fitted = models.read_version(connection, models.newest_version(connection)).event_count
        new = users.count_users(connection)[1] - fitted
        latest = fits.latest_fits(connection, 1)
    if new < max(service.settings.refit_events, _GROWTH_WORTH_A_FIT * fitted):
        return False
    for fit in latest:
        if fit.finished_us is None:
            return False
        resting = now_us() < fit.finished_us + _REST_US
        if resting and (new < fitted or fit.state == FitState.FAILED):
            return False
    with service.writing_shared() as connection:
        if fits.latest_fits(connection, 1) != latest:  # another worker was first
            return False
        fits.add_fit(connection, service.settings.auto_activate, now_us())
    return True
