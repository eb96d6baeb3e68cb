"""What a placement test lets a learner skip: the stretches of a course that they seem to know."""

import numpy as np

from app.model.kernels.compiled import Floats, kernel
from app.schedule.course.questions import Ids
from app.schedule.course.syllabus import Syllabus
from app.schedule.memories.review_stats import ReviewStats
from app.schedule.policies.rules import Mask, Rows

# In right answers. A course is most often known from its start, so that takes less to show.
_PROOF_AT_START, _PROOF_ELSEWHERE = 1.5, 3.5
_NEW_FOR_EACH_CHECK = 9


def skipped_units(syllabus: Syllabus, units: Rows, stats: ReviewStats) -> tuple[Mask, Rows]:
    """From these units' stats. Later first answers count too, so checks correct a wrong start.

    Also the learner's tracks: tested ones are one course if what is known runs across them.
    """
    signs, track = np.zeros(len(syllabus.track)), syllabus.track
    signs[units] = stats["known_before"]
    is_tested = np.bincount(track[units[stats["placed"]]], minlength=track[-1] + 1) > 0
    joined = np.append(0, np.cumsum(~(is_tested[1:] & is_tested[:-1])))[track]
    skipped: Mask = _known_stretches(signs, joined)
    if (skipped[1:] & skipped[:-1] & (np.diff(track) > np.diff(joined))).any():
        track = joined
    elif joined[-1] < track[-1]:
        skipped = _known_stretches(signs, track)
    skipped[units[stats["placed"] & (stats["known_before"] > 0)]] = True
    if syllabus.tags:
        has = syllabus.opens_with
        by_tag = np.bincount(has.end, signs[has.start], len(syllabus.tags)).astype(float)
        implied, doubted = _follow_requirements(by_tag, *syllabus.requires_in_order)
        skipped |= has.any_by_start(implied, len(signs))
        skipped &= ~has.any_by_start(doubted, len(signs))
    return skipped & (signs >= 0), track


def with_checks(new: Rows, skipped: Rows, ids: Ids, met: int, checked: int) -> Rows:
    """Every tenth new unit since the placement is one of those that were skipped."""
    first = max((checked + 1) * _NEW_FOR_EACH_CHECK - met, 0)
    places = np.arange(first, len(new) + 1, _NEW_FOR_EACH_CHECK)[: len(skipped)]
    return np.insert(new, places, in_any_order(skipped, ids)[: len(places)])


def in_any_order(units: Rows, ids: Ids) -> Rows:
    """Steps of the golden ratio, so that the first few are spread evenly."""
    order: Rows = (ids[units].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)).argsort()
    return units[order]


@kernel
def _known_stretches(signs: Floats, track: Rows) -> Mask:
    """Those with the greatest sum of signs, less the proof that each needs: Viterbi's method."""
    known, starts = np.zeros(len(signs), np.bool_), np.empty(len(signs), np.intp)
    inside, outside, start = 0.0, 0.0, 0
    for unit in range(len(signs)):
        if unit == 0 or track[unit] != track[unit - 1]:
            inside, outside, start = -_PROOF_AT_START, 0.0, unit
        if signs[unit] > 0 and outside - _PROOF_ELSEWHERE > inside:
            inside, start = outside - _PROOF_ELSEWHERE, unit
        inside += signs[unit]
        starts[unit], outside = start if inside > outside else -1, max(inside, outside)
    unit = len(signs) - 1
    while unit >= 0:
        if starts[unit] >= 0:
            known[starts[unit] : unit + 1] = True
            unit = starts[unit]
        unit -= 1
    return known


@kernel
def _follow_requirements(signs: Floats, tags: Rows, required: Rows) -> tuple[Mask, Mask]:
    """The tags that passes on later ones vouch for, and those that rest on an unknown one."""
    from_later, doubted = np.zeros(len(signs)), np.zeros(len(signs), np.bool_)
    for n in range(len(tags) - 1, -1, -1):
        from_later[required[n]] = max(from_later[required[n]], from_later[tags[n]] + signs[tags[n]])
    is_shown = from_later + signs >= _PROOF_AT_START
    for n, tag in enumerate(tags):
        is_lacking = not is_shown[required[n]] and (signs[required[n]] < 0 or doubted[required[n]])
        doubted[tag] |= is_lacking and not is_shown[tag]
    return is_shown & (from_later > 0) & (signs >= 0), doubted
