"""Numbers each learner's tags, so that a memory can find those that it draws on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.items import Items
from app.model.kernels.compiled import Records, inner, kernel
from app.model.log import Memories
from app.model.records import TAG

# For one learner, whose state is read and written at every event. Later tags count as none.
MOST_TAGS = 20_000


class TagSlots(NamedTuple):
    """Memory m draws on the tags at `slots[slot_start[m]:slot_start[m + 1]]`."""

    slot_start: NDArray[np.int64]
    slots: NDArray[np.int32]


def assign_tag_slots(
    memories: Memories,
    items: Items,
    stored: Records,
    stored_start: NDArray[np.int64],
    asking: bool = False,
) -> tuple[TagSlots, Records, NDArray[np.int64]]:
    """Returns the slots, all tags, and where each learner's tags start.

    A learner's stored tags come first and new ones follow in order of first use, until they have
    the most allowed. So the result is the same however a history is cut into pieces. `asking` about
    a tag takes no room, so that an answer does not depend on what else was asked.
    """
    return _assign(memories, items, stored, stored_start, asking)


@kernel
def _assign(
    memories: Memories, items: Items, stored: Records, stored_start: NDArray[np.int64], asking: bool
) -> tuple[TagSlots, Records, NDArray[np.int64]]:
    uses = 0
    for item in memories.item:
        uses += items.tag_start[item + 1] - items.tag_start[item]
    slot_start, slots = np.zeros(len(memories.item) + 1, np.int64), np.empty(uses, np.int32)
    tags, tag_start = np.empty(len(stored) + uses, TAG), np.zeros_like(stored_start)

    most = len(items.tag_keys) + len(stored)
    table = np.full(_power_of_two_above(2 * min(most, len(tags))), -1, np.int32)
    unmet = np.zeros(1, TAG)
    memory = count = used = 0
    for learner in range(len(stored_start) - 1):
        first = count
        for row in range(stored_start[learner], stored_start[learner + 1]):
            tags[count] = stored[row]
            table[_probe(table, tags, first, stored[row].key)] = count
            count += 1
        kept = count
        while memory < len(memories.item) and memories.learner[memory] == learner:
            item = memories.item[memory]
            for key in items.tag_keys[items.tag_start[item] : items.tag_start[item + 1]]:
                cell = _probe(table, tags, first, key)
                if table[cell] < first:
                    if (kept if asking else count) - first >= MOST_TAGS:
                        continue
                    table[cell], tags[count] = count, unmet[0]
                    tags[count].key, place = key, np.searchsorted(items.skill_keys, key)
                    tags[count].is_skill = key in items.skill_keys[place : place + 1]
                    count += 1
                slots[used] = table[cell]
                used += 1
            memory += 1
            slot_start[memory] = used
        tag_start[learner + 1] = count
    return TagSlots(slot_start, slots[:used]), tags[:count], tag_start


@inner
def _probe(table: NDArray[np.int32], tags: Records, first: int, key: int) -> int:
    """Open addressing; keys are hashes already. Cells left by earlier learners count as free."""
    cell = key & (len(table) - 1)
    while table[cell] >= first and tags[table[cell]].key != key:
        cell = (cell + 1) & (len(table) - 1)
    return cell


@inner
def _power_of_two_above(number: int) -> int:
    power = 1
    while power <= number:
        power *= 2
    return power
