"""The background worker: refits, warms users, and publishes live item effects."""

import logging
import time
from collections.abc import Callable
from functools import partial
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
from app.service.training.warming import warm_users
from app.store.training import fits, models
from app.store.training.fits import FitState
from app.store.users import accounts
from app.store.users.removals import drop_old_removals

_IDLE_SECONDS = 0.5
_WIPING_TIME_SHARE = 0.02
_SITTING_PAUSE_US = 60_000_000  # after which a user is warmed

logger = logging.getLogger(__name__)


def work(service: Service) -> NoReturn:
    # On threads of their own, since a fit or warming everyone can take many minutes.
    for job in (Publisher(service).round, partial(_warm, service), partial(_wipe, service)):
        Thread(target=_keep_doing, args=[job], daemon=True).start()
    next_check = time.monotonic()
    while True:
        try:
            if time.monotonic() >= next_check:
                next_check = time.monotonic() + CHECK_SECONDS
                with service.database.write() as connection:
                    drop_old_removals(connection, now_us())
                if service.settings.auto_fit:
                    queue_refit_if_due(service)
            if run_next_fit(service):
                with service.database.read() as connection:
                    [fit] = fits.latest_fits(connection, 1)
                logger.info("Fit %d is %s: %s", fit.id, fit.state, fit.message)
        except UnavailableError as error:
            logger.warning("Will try again: %s", error)
            time.sleep(5)
        time.sleep(_IDLE_SECONDS)


def _warm(service: Service) -> None:
    warm_users(service, until_us=now_us() - _SITTING_PAUSE_US)


def _wipe(service: Service) -> None:
    """After an erasure in a large SQLite file. Writes wait for it, so it then rests."""
    if service.database.awaits_wiping():
        began = time.monotonic()
        service.database.wipe_deleted(however_large=True)
        time.sleep((time.monotonic() - began) / _WIPING_TIME_SHARE)


def _keep_doing(job: Callable[[], object]) -> NoReturn:
    while True:
        try:
            job()
        except UnavailableError:
            pass  # the main loop reports it
        except Exception:
            logger.exception("A background job failed")
        time.sleep(PUBLISH_SECONDS)


def queue_refit_if_due(service: Service) -> bool:
    with service.database.read() as connection:
        newest = models.read_version(connection, models.newest_version(connection))
        _, events = accounts.count_users(connection)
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
