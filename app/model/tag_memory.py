"""What an answer does to the learner's memory of each of the item's tags."""

import math

from app.model.answer import Answer
from app.model.curve import days_since, strength_left
from app.model.kernels.compiled import Record, inner
from app.model.records import Term
from app.model.terms import AWAY_DAYS, EventRecords
from app.model.topic import general_advantage, read_tag


@inner
def update_tags(
    shared: Record, records: EventRecords, answer: Answer, trace: Record, learns: bool
) -> None:
    """After the weights. Unless it `learns`, the answer only practises skills."""
    for slot in records.slots:
        tag = records.tags[slot]
        if not (learns or tag.is_skill):
            continue
        reading = read_tag(shared, trace.weights, tag, trace.topic.time_us)
        share, idle_days = reading.pull / trace.topic.total_pull, idle_days_of(tag, answer)
        if learns:
            general = general_advantage(shared, records.learner.weights)
            _weigh_evidence(shared, tag, trace, share, general, answer)
            # Any answer ends the time away, so a miss must make its loss a lasting one.
            away = trace.weights[Term.AWAY] * math.log(1 + idle_days / AWAY_DAYS)
            tag.level -= (1 - answer.result) * trace.transfer * share * away
        _practise(shared, tag, answer.result, practice_of(answer, trace), share, idle_days)
        tag.time_us = answer.time_us
        tag.answers += 1


@inner
def idle_days_of(tag: Record, answer: Answer) -> float:
    return days_since(tag, answer.time_us) if tag.answers else 0.0


@inner
def practice_of(answer: Answer, trace: Record) -> float:
    return float(answer.practises * trace.transfer)


@inner
def _weigh_evidence(
    shared: Record, tag: Record, trace: Record, share: float, general: float, answer: Answer
) -> None:
    """The Kalman step, with each tag taken as independent of all but the general advantage."""
    load, doubt = share * trace.load, 1 - tag.certainty
    gain = shared.tag_variance * doubt * load * trace.damping
    certainty = tag.certainty + doubt * gain * load * trace.information
    drift = shared.tag_drift * (1 + shared.skill_boost * tag.is_skill)
    certainty /= 1 + drift * practice_of(answer, trace)
    tag.level += gain * trace.score + (certainty - tag.certainty) * general
    tag.certainty = certainty


@inner
def _practise(
    shared: Record, tag: Record, result: float, amount: float, share: float, idle_days: float
) -> None:
    """Every tag gets the credit, and the blame goes by share. With no amount, it fades on."""
    left = tag.strength * strength_left(idle_days / (math.exp(shared.log_tag_days) + tag.span_days))
    growth = tag.strength * (shared.tag_growth + result * shared.tag_pass_growth)
    tag.span_days += idle_days * (1 - amount + amount * growth)
    gain = result * shared.tag_pass_gain + (1 - result) * shared.tag_miss_gain
    loss = (1 - result) * share * shared.tag_miss_loss
    tag.strength = left + amount * (gain * (1 - left) - loss * left)
    tag.practice += amount
