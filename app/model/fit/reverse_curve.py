"""The derivative of `curve.py`, function for function.

`d_x` is the derivative of the loss with respect to `x`, and has the same layout. Each function is
given that of its forward twin's result, and adds to those of its inputs.
"""

import math
from typing import NamedTuple

from app.model.curve import (
    Decays,
    decays,
    late_days,
    pause_after,
    practised,
    quiz_part,
    read_lines,
    recent_left,
    slow_days,
    unpractised,
)
from app.model.draw import EventRecords
from app.model.kernels.compiled import Record, inner
from app.model.records import LASTING, RECENT, Part


class Frame(NamedTuple):
    """One step's records, or the derivatives with respect to them."""

    shared: Record
    records: EventRecords
    trace: Record


@inner
def decays_back(
    at: Frame, d: Frame, curve: Record, d_curve: Record, days: float, d_decays: Decays
) -> None:
    if curve.stability_days == 0:
        return
    d_fast, d_fresh, d_early, d_late, d_slow, d_far = d_decays
    fast = days / (days + math.exp(at.shared.log_fast_days))
    near, onset = curve.stability_days, slow_days(at.shared, curve)
    d_onset = -d_slow * days / (onset * (onset + days))
    d.shared.log_fast_days += d_fast * fast * (1 - fast)
    d.shared.log_slow_days += d_onset * math.exp(at.shared.log_slow_days)
    d.shared.slow_span += d_onset * curve.span_days
    d.shared.log_far_days -= d_far * 2 * days**2 / (days**2 + math.exp(2 * at.shared.log_far_days))
    d_curve.span_days += d_onset * at.shared.slow_span
    stale = days / (near + days)
    d_log_late = (d_early - d_late) * days / (days + late_days(at.shared, curve))
    d.shared.log_late_stabilities += d_log_late
    d_curve.stability_days += d_onset + d_log_late / near
    d_curve.stability_days += (d_fresh / (near + days) - d_early / near) * stale


@inner
def read_lines_back(
    at: Frame, d: Frame, curve: Record, d_curve: Record, days: float, d_lines: tuple[float, float]
) -> None:
    shared, quiz, pause_days = at.shared, at.records.quiz, pause_after(curve, days)
    fast, fresh, early, late, slow, far = decayed = decays(shared, curve, days)
    d_fast = d_fresh = d_early = d_late = d_slow = d_far = 0.0
    for which in (RECENT, LASTING):
        line, d_line, d_value = curve.lines[which], d_curve.lines[which], d_lines[which]
        d_line[quiz_part(quiz)] += d_value * abs(quiz.offset)
        d.records.quiz.offset += d_value * line[quiz_part(quiz)] * (1 if quiz.offset > 0 else -1)
        without_practice = unpractised(line, pause_days)
        if without_practice > practised(shared, line, decayed):
            faded = without_practice > line[Part.LEAST]
            d_line[Part.UNPRACTISED.value if faded else Part.LEAST.value] += d_value
            continue
        d_line[Part.PRACTISED] += d_value
        d_line[Part.FAST_TRACE] += d_value * fast
        d_line[Part.FRESH_TRACE] += d_value * fresh
        d_line[Part.DECAY] += d_value * early
        d_line[Part.SLOW_DECAY] += d_value * slow
        d.shared.late_decay -= d_value * late
        d.shared.far_decay -= d_value * far
        d_fast += d_value * line[Part.FAST_TRACE]
        d_fresh += d_value * line[Part.FRESH_TRACE]
        d_early += d_value * line[Part.DECAY]
        d_slow += d_value * line[Part.SLOW_DECAY]
        d_late -= d_value * shared.late_decay
        d_far -= d_value * shared.far_decay
    decays_back(
        at, d, curve, d_curve, days, Decays(d_fast, d_fresh, d_early, d_late, d_slow, d_far)
    )


@inner
def log_odds_back(at: Frame, d: Frame, curve: Record, d_curve: Record, d_log_odds: float) -> None:
    """At the moment of the answer."""
    days, quiz = at.trace.days, at.records.quiz
    pause_days, read_days, recent_share = pause_after(curve, days), days, 1.0
    if pause_days > 0:
        recent, lasting = read_lines(at.shared, curve, days, quiz)
        left = recent_left(pause_days) * (recent > lasting)
        after_sitting = read_lines(at.shared, curve, curve.sitting_days, quiz)[RECENT]
        if after_sitting < lasting + left * (recent - lasting):
            read_days = curve.sitting_days
        else:
            recent_share = left
    d_lines = d_log_odds * recent_share, d_log_odds * (1 - recent_share)
    read_lines_back(at, d, curve, d_curve, read_days, d_lines)
