"""The derivative of `topic.py` and `tag_memory.py`, in the notation of `reverse_terms.py`."""

import math

from app.model.answer import Answer
from app.model.curve import strength_left
from app.model.fit.reverse_terms import Frame
from app.model.kernels.compiled import Record, inner
from app.model.records import Term
from app.model.tag_memory import idle_days_of, practice_of
from app.model.terms import AWAY_DAYS
from app.model.topic import Reading, general_advantage, read_tag, tag_standing


@inner
def update_tags_back(at: Frame, d: Frame, answer: Answer) -> None:
    """The tags must be as they were before the answer, and the weights as they were after it."""
    shared, trace = at.shared, at.trace
    for slot in at.records.slots:
        tag, d_tag = at.records.tags[slot], d.records.tags[slot]
        reading = read_tag(shared, trace.weights, tag, trace.topic.time_us)
        share, idle_days = reading.pull / trace.topic.total_pull, idle_days_of(tag, answer)
        d_share = _practise_back(at, d, tag, d_tag, answer, share)

        d_lost = -d_tag.level * (1 - answer.result) * math.log(1 + idle_days / AWAY_DAYS)
        d.trace.weights[Term.AWAY] += d_lost * trace.transfer * share
        d.trace.transfer += d_lost * trace.weights[Term.AWAY] * share
        d_share += d_lost * trace.weights[Term.AWAY] * trace.transfer

        d_share += _weigh_evidence_back(at, d, tag, d_tag, answer, share)
        d.trace.topic.total_pull -= d_share * share / trace.topic.total_pull
        _read_tag_back(at, d, tag, d_tag, reading, (d_share * share, 0.0, 0.0))


@inner
def _practise_back(
    at: Frame, d: Frame, tag: Record, d_tag: Record, answer: Answer, share: float
) -> float:
    """Returns the derivative in the share, as does the next."""
    shared, result, amount = at.shared, answer.result, practice_of(answer, at.trace)
    idle_days, start_days = idle_days_of(tag, answer), math.exp(shared.log_tag_days)
    stability_days = start_days + tag.span_days
    kept = strength_left(idle_days / stability_days)
    left = tag.strength * kept
    gain = result * shared.tag_pass_gain + (1 - result) * shared.tag_miss_gain
    loss = (1 - result) * share * shared.tag_miss_loss
    rate = shared.tag_growth + result * shared.tag_pass_growth

    d_gain, d_loss = d_tag.strength * amount * (1 - left), -d_tag.strength * amount * left
    d_left, d_growth = d_tag.strength * (1 - amount * (gain + loss)), d_tag.span_days * idle_days
    d_amount = d_tag.practice + d_tag.strength * (gain * (1 - left) - loss * left)
    d.trace.transfer += answer.practises * (d_amount + d_growth * (tag.strength * rate - 1))
    d.shared.tag_pass_gain += d_gain * result
    d.shared.tag_miss_gain += d_gain * (1 - result)
    d.shared.tag_miss_loss += d_loss * (1 - result) * share
    d.shared.tag_growth += d_growth * amount * tag.strength
    d.shared.tag_pass_growth += d_growth * amount * tag.strength * result
    d_stability = d_left * left * (1 - kept**2) / (2 * stability_days)
    d.shared.log_tag_days += d_stability * start_days
    d_tag.span_days += d_stability
    d_tag.strength = d_left * kept + d_growth * amount * rate
    return float(d_loss * (1 - result) * shared.tag_miss_loss)


@inner
def _weigh_evidence_back(
    at: Frame, d: Frame, tag: Record, d_tag: Record, answer: Answer, share: float
) -> float:
    shared, trace = at.shared, at.trace
    load, doubt, amount = share * trace.load, 1 - tag.certainty, practice_of(answer, trace)
    gain = shared.tag_variance * doubt * load * trace.damping
    boost = 1 + shared.skill_boost * tag.is_skill
    kept = 1 / (1 + shared.tag_drift * boost * amount)
    certainty = (tag.certainty + doubt * gain * load * trace.information) * kept
    general = general_advantage(shared, at.records.learner.weights)
    d_general = d_tag.level * (certainty - tag.certainty)
    d.records.learner.weights[Term.FIRST_SIGHT] += d_general
    d.shared.weight[Term.FIRST_SIGHT] -= d_general
    d_certainty = (d_tag.certainty + d_tag.level * general) * kept
    d_drift = -d_certainty * certainty
    d.shared.tag_drift += d_drift * boost * amount
    d.shared.skill_boost += d_drift * shared.tag_drift * amount * tag.is_skill
    d.trace.transfer += d_drift * shared.tag_drift * boost * answer.practises

    d_gain = d_tag.level * trace.score + d_certainty * doubt * load * trace.information
    d.trace.score += d_tag.level * gain
    d.trace.information += d_certainty * doubt * gain * load
    d.trace.damping += d_gain * shared.tag_variance * doubt * load
    d.shared.tag_variance += d_gain * doubt * load * trace.damping
    d_product = d_gain * shared.tag_variance * trace.damping
    d_product += d_certainty * gain * trace.information  # of the doubt and the load
    d.trace.load += d_product * doubt * share
    d_tag.certainty = d_certainty - d_product * load - d_tag.level * general
    return float(d_product * doubt * trace.load)


@inner
def read_topic_back(at: Frame, d: Frame) -> None:
    shared, topic, d_topic = at.shared, at.trace.topic, d.trace.topic
    for slot in at.records.slots:
        tag, d_tag = at.records.tags[slot], d.records.tags[slot]
        reading = read_tag(shared, at.trace.weights, tag, topic.time_us)
        share, boost, days = reading.pull / topic.total_pull, reading.boost, reading.days
        practice, strength = math.log(1 + tag.practice), boost * tag.strength * reading.left
        doubt = share * (1 - tag.certainty)

        # More pull moves each mean toward this tag's value, and away from the others'.
        d_share = d_topic.total_pull * topic.total_pull
        d_share += d_topic.is_skill * (tag.is_skill - topic.is_skill)
        d_share += d_topic.level * (tag.level - topic.level)
        d_share += d_topic.certainty * (tag.certainty - topic.certainty)
        d_share += d_topic.practice * (boost * practice - topic.practice)
        d_share += d_topic.strength * (strength - topic.strength)
        d_share += d_topic.fading * (strength / days - topic.fading)
        d_share += d_topic.idle_days * (reading.idle_days - topic.idle_days)
        d_share += 2 * d_topic.variance * (shared.tag_variance * doubt - topic.variance)

        d_tag.level += share * d_topic.level
        d_tag.certainty += share * (
            d_topic.certainty - share * d_topic.variance * shared.tag_variance
        )
        d_tag.practice += share * d_topic.practice * boost / (1 + tag.practice)
        d.shared.tag_variance += share * d_topic.variance * doubt
        d.shared.skill_boost += share * d_topic.practice * practice * tag.is_skill
        d_strength = share * (d_topic.strength + d_topic.fading / days)
        d_days = -share * d_topic.fading * strength / days**2
        _read_tag_back(at, d, tag, d_tag, reading, (share * d_share, d_strength, d_days))


@inner
def _read_tag_back(
    at: Frame, d: Frame, tag: Record, d_tag: Record, reading: Reading, given: tuple[float, ...]
) -> None:
    """Given the derivatives in the log of its pull, in its boosted strength now and in its days."""
    shared, weights, (d_log_pull, d_strength, d_days) = at.shared, at.trace.weights, given
    strength = reading.boost * tag.strength * reading.left
    d.shared.weakest_pull -= d_log_pull * tag_standing(shared, weights, tag, strength)
    d_standing = -d_log_pull * shared.weakest_pull
    d_tag.level += d_standing
    d_tag.certainty -= d_standing * general_advantage(shared, weights)
    d.trace.weights[Term.FIRST_SIGHT] += d_standing * (1 - tag.certainty)
    d.shared.weight[Term.FIRST_SIGHT] -= d_standing * (1 - tag.certainty)
    d.trace.weights[Term.TAG_STRENGTH] += d_standing * strength
    d_strength += d_standing * weights[Term.TAG_STRENGTH]

    d_tag.strength += d_strength * reading.boost * reading.left
    d.shared.skill_boost += d_strength * tag.strength * reading.left * tag.is_skill
    stability_days = reading.days - reading.idle_days
    d_days += d_strength * strength * (1 - reading.left**2) / (2 * stability_days)
    d.shared.log_tag_days += d_days * math.exp(shared.log_tag_days)
    d_tag.span_days += d_days
