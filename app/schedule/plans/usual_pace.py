"""Where a learner's usual pace leads by a date: a plan rough enough to make for a whole class."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY, Events
from app.schedule.memories.apply import TableEvents, apply_events
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.memories.review_stats import SITTING_US, ReviewStats
from app.schedule.policies.days_off import DaysOff, study_days
from app.schedule.policies.rules import Mask
from app.schedule.queue.pace import Pace

_DAYS_OF_HABIT = 14
_RECENT_ANSWERS, _ENOUGH_REPEATS = 40, 15
_QUESTIONS_ON_A_SKILL = 3
_MOST_ROUNDS = 5  # further reviews add little, and the queue would not ask for them
_PRIOR_ANSWERS, _USUAL_PASS_RATE = 5, 0.85


def recent_results(answers: NDArray[Any]) -> Floats:
    """Of the latest answers that test what a learner keeps.

    A retry follows the answer being shown, so it does not count. Nor does a card's first sight, if
    there are enough others to go by, since many apps test new cards before teaching them.
    """
    order = answers["item_id"].argsort(kind="stable")
    item, time_us, result = (answers[name][order] for name in ("item_id", "time_us", "result"))
    is_repeat = np.diff(item, prepend=-1) == 0
    follows_test = is_repeat & ~np.isnan(np.roll(result, 1))
    counts = ~np.isnan(result) & ~(follows_test & (np.diff(time_us, prepend=0) < SITTING_US))
    latest = np.sort(order[counts])[-4 * _RECENT_ANSWERS :]
    repeats = latest[np.isin(latest, order[is_repeat]) | answers["is_question"][latest]]
    rows = repeats if len(repeats) >= _ENOUGH_REPEATS else latest
    return np.asarray(answers["result"][rows[-_RECENT_ANSWERS:]], np.float64)


def answers_until(pace: Pace, off: DaysOff | None, now_us: int, set_us: int, due_us: int) -> float:
    """At their rate on study days lately, or since the work was set if that is more.

    Before it was set, there may have been less to do.
    """
    ages = -study_days(off, now_us, pace.answers["time_us"])
    set_days, left_days = study_days(off, now_us, [set_us, due_us]).tolist()
    habit = min(ages.max(initial=0), _DAYS_OF_HABIT)
    spans = habit, min(-set_days, habit)
    return float(left_days * max(np.count_nonzero(ages <= days) / max(days, 1) for days in spans))


def is_covered(stats: ReviewStats) -> Mask:
    """Whether the learner has been tested on each card or skill, or has learnt it sooner."""
    needed = np.where(stats["is_skill"], _QUESTIONS_ON_A_SKILL, 1)
    is_learnt = stats["longest_passed_gap_us"] > 0
    return np.asarray((stats["reviews"] >= needed) | is_learnt | stats["placed"])


def recall_at_pace(
    table: MemoryTable, recall: Floats, results: Floats, answers: float, now_us: int, due_us: int
) -> tuple[Floats, bool]:
    """Each row's recall on the date, and whether all will be covered by then.

    They answer in even rounds up to the eve, the uncovered and then the weakest first, and as well
    as their recent `results`. `recall` is what they would have with no more study.
    """
    days, stats = (due_us - now_us) / MICROSECONDS_PER_DAY, table.stats
    result = (results.sum() + _PRIOR_ANSWERS * _USUAL_PASS_RATE) / (len(results) + _PRIOR_ANSWERS)
    order = np.lexsort((recall, covered := is_covered(stats)))
    order = order.repeat(np.where(stats["is_skill"][order], _QUESTIONS_ON_A_SKILL, 1))
    # A new item is studied before it is tested, and a miss brings a retry.
    count = int((answers - np.count_nonzero(~stats["seen"])) / (2 - result))
    if (count := min(count, len(order) * min(math.ceil(days), _MOST_ROUNDS))) <= 0:
        return recall, bool(covered.all())
    rounds, places = np.divmod(np.arange(count), len(order))
    rows, eve_days = order[places], days - min(days / 2, 1)
    times_us = now_us + (rounds + 1) / (rounds[-1] + 1) * eve_days * MICROSECONDS_PER_DAY
    aims, quiz = np.unique(table.quiz_types(), return_inverse=True)
    asked, quiz, fresh = table, quiz[rows], np.flatnonzero(stats["is_skill"][rows])
    if len(fresh):  # each question on a skill has a row of its own
        asked = table.joined(table.of_items(table.items.take(rows[fresh])))
        rows[fresh] = np.arange(len(table), len(asked))
    events = Events.of(item=rows, time_us=times_us, result=result, quiz=quiz)
    after = apply_events(asked, TableEvents(events, aims.tolist()), hold_learners=True)
    planned = after.recall(after.present_curves(), due_us)[: len(table)]
    return np.maximum(planned, recall), bool(covered[order[count:]].all())
