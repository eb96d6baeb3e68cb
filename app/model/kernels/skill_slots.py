"""Numbers each learner's tags, so that a memory can find the skills it draws on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.items import Items
from app.model.kernels.compiled import Records, inner, kernel
from app.model.log import Memories
from app.model.records import SKILL

# For one learner, whose state is read and written at every event. Later tags earn them no skill.
MOST_SKILLS = 2_000


class SkillSlots(NamedTuple):
    """Memory m draws on the skills at `slots[slot_start[m]:slot_start[m + 1]]`."""

    slot_start: NDArray[np.int64]
    slots: NDArray[np.int32]


def assign_skill_slots(
    memories: Memories,
    items: Items,
    stored: Records,
    stored_start: NDArray[np.int64],
    asking: bool = False,
) -> tuple[SkillSlots, Records, NDArray[np.int64]]:
    """Returns the slots, all skills, and where each learner's skills start.

    A learner's stored skills come first and new ones follow in order of first use, until they have
    the most allowed. So the result is the same however a history is cut into pieces. `asking` about
    a tag takes no room, so that an answer does not depend on what else was asked.
    """
    return _assign(memories, items, stored, stored_start, asking)


@kernel
def _assign(
    memories: Memories, items: Items, stored: Records, stored_start: NDArray[np.int64], asking: bool
) -> tuple[SkillSlots, Records, NDArray[np.int64]]:
    uses = 0
    for item in memories.item:
        uses += items.tag_start[item + 1] - items.tag_start[item]
    slot_start, slots = np.zeros(len(memories.item) + 1, np.int64), np.empty(uses, np.int32)
    skills, skill_start = np.empty(len(stored) + uses, SKILL), np.zeros_like(stored_start)

    most = len(items.tag_keys) + len(stored)
    table = np.full(_power_of_two_above(2 * min(most, len(skills))), -1, np.int32)
    memory = count = used = 0
    for learner in range(len(stored_start) - 1):
        first = count
        for row in range(stored_start[learner], stored_start[learner + 1]):
            skills[count] = stored[row]
            table[_probe(table, skills, first, stored[row].key)] = count
            count += 1
        kept = count
        while memory < len(memories.item) and memories.learner[memory] == learner:
            item = memories.item[memory]
            for key in items.tag_keys[items.tag_start[item] : items.tag_start[item + 1]]:
                cell = _probe(table, skills, first, key)
                if table[cell] < first:
                    if (kept if asking else count) - first >= MOST_SKILLS:
                        continue
                    table[cell], new = count, skills[count]
                    new.key, new.mastery_points = key, 0.0
                    new.level = new.lasting_level = new.certainty = new.answers = new.form = 0.0
                    count += 1
                slots[used] = table[cell]
                used += 1
            memory += 1
            slot_start[memory] = used
        skill_start[learner + 1] = count
    return SkillSlots(slot_start, slots[:used]), skills[:count], skill_start


@inner
def _probe(table: NDArray[np.int32], skills: Records, first: int, key: int) -> int:
    """Open addressing; keys are hashes already. Cells left by earlier learners count as free."""
    cell = key & (len(table) - 1)
    while table[cell] >= first and skills[table[cell]].key != key:
        cell = (cell + 1) & (len(table) - 1)
    return cell


@inner
def _power_of_two_above(number: int) -> int:
    power = 1
    while power <= number:
        power *= 2
    return power
