"""Which of a course's items could be a learner's next new ones."""

import numpy as np
from numpy.typing import NDArray

from app.schedule.memories.memory_table import NO_GROUP, ItemColumns, MemoryTable
from app.schedule.policies.rules import Mask, Rows


def next_new_items(table: MemoryTable, course: ItemColumns, days: int, now_us: int) -> Rows:
    """The course's oldest rows that are not in the table: enough to fill every cap each day.

    Items that fall under the same caps are counted together. Only one of a group comes in a day,
    and none if a sibling does, so a group counts once, and not at all if the learner has met it.
    Before a deadline all of its items are taken, since their number sets the pace.
    """
    held = table.items.id  # ascending
    rows: Rows = (np.append(held, -1)[held.searchsorted(course.id)] != course.id).nonzero()[0]
    learner, policies, group = table.learners[0], table.policies, course.group[rows]
    counts = one_of_each_group(group)
    if group.any():
        counts &= (group == NO_GROUP) | ~np.isin(group, table.items.group)

    alike: dict[frozenset[str], Rows] = {frozenset(): np.arange(len(rows))}
    if capped := frozenset(policies.tags_setting("new_per_day", learner)):
        cases: dict[frozenset[str], int] = {}
        tags = course.tags[rows]
        case = np.array([cases.setdefault(capped.intersection(t), len(cases)) for t in tags])
        alike = {own: np.flatnonzero(case == n) for own, n in cases.items()}
    chosen = np.zeros(len(rows), bool)
    for own, positions in alike.items():
        cap = min(policies.policy(learner, tag).new_per_day for tag in own or [None])
        # A sibling under another cap may take its group's place, so there are some to spare.
        enough = cap * days * (1 + (len(alike) > 1))
        chosen[positions] = counts[positions].cumsum() - counts[positions] < enough
    if None in (ahead := policies.deadlines_ahead(learner, now_us)):
        return rows
    return rows[chosen | course.take(rows).having(set(filter(None, ahead))) if ahead else chosen]


def one_of_each_group(group: NDArray[np.int64]) -> Mask:
    """The first of each, and all that are in none."""
    is_first: Mask = group == NO_GROUP
    if not is_first.all():
        is_first[np.unique(group, return_index=True)[1]] = True
    return is_first
