"""Fits as jobs. One runs at a time under a lease, which lapses if its process dies."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from sqlalchemy import Connection

from app.errors import ConflictError, RecallError, UnavailableError
from app.events.times import MICROSECONDS_PER_SECOND, now_us
from app.progress import Progress, silent
from app.service.background import seconds_to_load
from app.service.core import Service
from app.service.training.versions import prune, switch
from app.store.training import fits, models
from app.store.training.fits import Fit, FitState
from app.store.users.accounts import count_users

LEASE_SECONDS = 10.0
_MAX_ATTEMPTS = 3

logger = logging.getLogger(__name__)


class _LeaseLostError(Exception):
    pass


def request_fit(service: Service, *, activate: bool) -> Fit:
    """Queue a fit, or return a like one that nobody is running."""
    with service.writing_shared() as connection:
        for fit in fits.unfinished_fits(connection):
            if fit.activate == activate and fit.lease_until_us < now_us():
                return fit
        # At once, since a fit that failed would hold the automatic one back.
        if not count_users(connection)[1] and models.newest_version(connection) == 1:
            raise ConflictError("there are no events to fit; import or post some first")
        return fits.add_fit(connection, activate, now_us())


def fit_now(service: Service, *, activate: bool, progress: Progress = silent) -> Fit:
    """Queue a fit and see it through, running it here unless a worker gets to it first."""
    fit = request_fit(service, activate=activate)
    try:
        while fit.finished_us is None:
            if not run_next_fit(service, progress):
                progress("Waiting for a fit that is running elsewhere", 0)
                time.sleep(0.5)
            with service.database.read() as connection:
                fit = fits.read_fit(connection, fit.id)
    except KeyboardInterrupt:
        with service.writing_shared() as connection:
            _end(connection, fits.read_fit(connection, fit.id), FitState.FAILED, "interrupted")
        raise
    if fit.state == FitState.FAILED:
        raise ConflictError(fit.message)
    return fit


def run_next_fit(service: Service, progress: Progress = silent) -> bool:
    """Run the oldest waiting fit. False if there is none, or if another is running."""
    fit = _claim(service)
    if fit is None:
        return False
    try:
        with _keeping_lease(service, fit, progress) as watched_progress:
            _run(service, fit, watched_progress)
    except _LeaseLostError:
        logger.warning("Fit %d was cancelled or taken over", fit.id)
    except UnavailableError:
        raise  # the lease lapses, and the fit is tried again
    except Exception as error:
        if not isinstance(error, RecallError):
            logger.exception("Fit %d failed", fit.id)
        with service.writing_shared() as connection:
            _end(connection, fit, FitState.FAILED, str(error) or type(error).__name__)
    return True


def _claim(service: Service) -> Fit | None:
    def claimable(connection: Connection) -> list[Fit]:
        waiting = fits.unfinished_fits(connection)
        return [] if any(fit.lease_until_us > now_us() for fit in waiting) else waiting

    with service.database.read() as connection:  # so that an idle worker takes no lock
        if not claimable(connection):
            return None
    with service.writing_shared() as connection:
        for fit in claimable(connection):
            if fit.attempts < _MAX_ATTEMPTS:
                claim = {"state": FitState.RUNNING, "attempts": fit.attempts + 1}
                fits.change_fit(connection, fit, **claim, lease_until_us=_lease_end())
                return fits.read_fit(connection, fit.id)
            _end(connection, fit, FitState.FAILED, f"its process died {fit.attempts} times")
    return None


def _lease_end() -> int:
    return now_us() + round(LEASE_SECONDS * MICROSECONDS_PER_SECOND)


@contextmanager
def _keeping_lease(service: Service, fit: Fit, progress: Progress) -> Iterator[Progress]:
    """Renew the lease in the background, and store with it how far the fit has come.

    The progress given back stops the work if the lease is lost.
    """
    finished, lost = Event(), Event()
    reached: dict[str, object] = {}

    def renew() -> None:
        while not finished.wait(LEASE_SECONDS / 10):
            with suppress(UnavailableError), service.writing_shared() as connection:
                if not fits.change_fit(connection, fit, **reached, lease_until_us=_lease_end()):
                    lost.set()

    def watched_progress(stage: str, share: float) -> None:
        if lost.is_set():
            raise _LeaseLostError
        reached.update(stage=stage, share=float(share))
        progress(stage, share)

    renewer = Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield watched_progress
    finally:
        finished.set()
        renewer.join()


def _run(service: Service, fit: Fit, progress: Progress) -> None:
    # Imported late: the fitter's libraries would double an API process's start time and memory.
    from app.service.training.fit import fit_new_model

    made = [(fitted, fitted.model.to_bytes()) for fitted in fit_new_model(service, progress)]
    with service.writing_shared() as connection:
        first = models.newest_version(connection) + 1
        for version, (fitted, parameters) in enumerate(made, first):
            models.add_version(connection, fitted.version._replace(version=version), parameters)
        if not fits.change_fit(connection, fit, lease_until_us=_lease_end()):
            raise _LeaseLostError  # which also takes the new version back
    time.sleep(seconds_to_load(len(made[-1][1])) if fit.activate else 0)
    with service.writing_shared() as connection:
        for version, (fitted, _) in enumerate(made, first):
            if fitted.objection:
                message = f"not activated: {fitted.objection}"
            elif not fit.activate:
                message = "not activated, as asked"
            elif models.is_held(connection):
                message = "not activated: a rollback held at the time"
            else:
                message = "activated"
                switch(connection, version)
        prune(connection)
        if not _end(connection, fit, FitState.DONE, message, version):
            raise _LeaseLostError  # which also takes the switch back


def _end(
    connection: Connection, fit: Fit, state: FitState, message: str, version: int | None = None
) -> bool:
    return fits.change_fit(
        connection, fit, state=state, message=message, version=version, finished_us=now_us()
    )
