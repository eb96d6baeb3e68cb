"""When the worker refits. `evaluate --live` follows the same rule on a file's clock."""

from typing import NamedTuple

CHECK_SECONDS = 10
_REST_US = 3600 * 1_000_000
# As shares of the events that the last fit saw.
_CHANGE_WORTH_A_FIT, _ERASURE_WORTH_A_FIT = 0.1, 0.01


class LastFit(NamedTuple):
    events: int = 0  # that the newest version was fitted to
    erased_since: int = 0
    ended_us: int | None = None  # of the latest attempt
    failed: bool = False
    outdated: bool = False  # the newest version is in an earlier release's format


def refit_is_due(last: LastFit, events: int, now_us: int, fewest_events: int) -> bool:
    """`events` is how many the log holds now."""
    resting = last.ended_us is not None and now_us < last.ended_us + _REST_US
    if last.failed and resting:
        return False
    if last.outdated or last.erased_since >= max(fewest_events, _ERASURE_WORTH_A_FIT * last.events):
        return True
    # An erasure during the last fit is not counted, and shows only as a shorter log.
    changed = abs(events + last.erased_since - last.events) + last.erased_since
    return changed >= max(fewest_events, (1 if resting else _CHANGE_WORTH_A_FIT) * last.events)
