"""The cards and skills that a learner is enrolled in, in the order in which they are to be met."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from graphlib import TopologicalSorter
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from app.model.kernels.compiled import Floats
from app.schedule.course.questions import Ids, QuestionBank
from app.schedule.memories.memory_table import NO_GROUP, ItemColumns
from app.schedule.memories.skill_stats import skill_id
from app.schedule.policies.rules import Mask, Rows, SharedPolicies


class Links(NamedTuple):
    """Pairs of rows."""

    start: Rows
    end: Rows

    @classmethod
    def of(cls, tags: Iterable[Iterable[str]], rows: dict[str, int]) -> "Links":
        pairs = [(n, rows[tag]) for n, own in enumerate(tags) for tag in own if tag in rows]
        return cls(*np.array(pairs if rows else [], np.intp).reshape(-1, 2).T.copy())

    def count_by_end(self, of_start: Mask, size: int) -> Rows:
        return np.bincount(self.end[of_start[self.start]], minlength=size)

    def any_by_start(self, of_end: Mask, size: int) -> Mask:
        found = np.zeros(size, bool)
        found[self.start[of_end[self.end]]] = True
        return found


@dataclass(frozen=True, eq=False)
class Syllabus:
    """It takes in what its tags require. Learners with the same enrolment can share one."""

    units: ItemColumns  # cards and skills, by track and then by position
    skills: ItemColumns  # all that there are, since a learner may have begun others
    track: Rows  # a run of units that are met in order; tracks take turns
    cap: Rows  # equal for units that count against the same caps on new items
    taken_in: frozenset[str]  # the tags whose units it has
    tags: Sequence[str]  # those that require or are required, by id; the links are to these
    requires: Links
    has: Links  # from units
    opens_with: Links  # the same, but a skill has only the tags of its first question
    wants: Callable[[ItemColumns], Mask]  # which rows, in it or not, are to be studied

    @classmethod
    def of(
        cls,
        enrolled: Collection[str],
        policies: SharedPolicies,
        bank: QuestionBank,
        cards_of: Callable[[Collection[str]], ItemColumns],
        wants: Callable[[ItemColumns], Mask] = lambda items: ~items.retired,
    ) -> "Syllabus":
        requires, tags, more = policies.requires, set[str](), {*enrolled}
        units, first_tags = bank.skills.take(np.empty(0, np.intp)), list[tuple[str, ...]]()
        while more:
            tags |= policies.with_required(more)
            skills = bank.skills.take(np.flatnonzero(bank.skills.having(tags)))
            skills = skills.take(skills.name.argsort())
            cards = cards_of(tags - policies.skills)
            units, first_tags = ItemColumns.joined([cards, skills]), cards.tags.tolist()
            for name in skills.name:
                first_tags.append(
                    (name, *(t for t in bank.pools[name].first[1] if t not in bank.pools))
                )
            gated = requires.keys() & set[str]().union(*set(first_tags))
            more = set[str]().union(*(requires[tag] for tag in gated)) - tags

        track = _tracks(units, tags, policies)
        order = np.lexsort((units.places, track))
        units, capped = units.take(order), frozenset(policies.tags_with("new_per_day"))
        gated = requires.keys() & tags.union(*set(first_tags))
        linked = sorted(gated.union(*(requires[tag] for tag in gated)), key=skill_id)
        rows = {tag: row for row, tag in enumerate(linked)}
        return cls(
            units,
            bank.skills,
            track[order],
            _numbered(map(capped.intersection, units.tags)),
            frozenset(tags),
            linked,
            Links.of((requires.get(tag, ()) for tag in linked), rows),
            Links.of(units.tags, rows),
            Links.of(map(first_tags.__getitem__, order.tolist()), rows),
            wants,
        )

    def names(self, chosen: Mask) -> list[str]:
        """Of some of its linked tags."""
        return sorted(compress(self.tags, chosen))

    def narrowed(self, wants: Callable[[ItemColumns], Mask]) -> "Syllabus":
        return replace(self, wants=wants)

    @cached_property
    def wanted(self) -> Mask:
        return self.wants(self.units)

    @cached_property
    def places(self) -> Floats:
        return self.units.places

    @cached_property
    def having(self) -> Callable[[frozenset[str | None]], Mask]:
        """Which units have any of some tags. None stands for every unit."""
        return lru_cache(4)(lambda tags: self.units.having(tags) | (None in tags))

    @cached_property
    def tag_ids(self) -> Ids:
        return np.array([*map(skill_id, self.tags)], np.int64)

    @cached_property
    def taken_in_ids(self) -> Ids:
        return np.array(sorted(map(skill_id, self.taken_in)), np.int64)

    @cached_property
    def requires_in_order(self) -> Links:
        """Each tag's links come after those of the tags that it requires."""
        graph = TopologicalSorter[int]()
        for tag, required in np.transpose(self.requires).tolist():
            graph.add(tag, required)
        turn = {tag: n for n, tag in enumerate(graph.static_order())}
        order = np.argsort([turn[tag] for tag in self.requires.start.tolist()])
        return Links(self.requires.start[order], self.requires.end[order])

    @cached_property
    def leads_group(self) -> Mask:
        return one_of_each_group(self.units.group)

    @cached_property
    def _by_id(self) -> tuple[Ids, Rows]:
        order = self.units.id.argsort()
        return np.append(self.units.id[order], np.iinfo(np.int64).max), order

    def find(self, ids: Ids) -> tuple[Rows, Rows]:
        """Which of these ids it has, and their units."""
        known, order = self._by_id
        places = known.searchsorted(ids)
        found = (known[places] == ids).nonzero()[0]
        return found, order[places[found]]


def _numbered(keys: Iterable[Any]) -> Rows:
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _tracks(units: ItemColumns, tags: set[str], policies: SharedPolicies) -> Rows:
    """Tags are lessons of one course if one requires another, if all of their units share some tag,
    or if all have been given positions that no two share. Otherwise each is a course of its own.
    """
    distinct, parent = dict.fromkeys(units.tags), dict[str, str]()

    def root(tag: str) -> str:
        while (above := parent.get(tag, tag)) != tag:
            parent[tag] = tag = parent.get(above, above)
        return tag

    shared: dict[str, set[str]] = {}
    for own in distinct:
        for tag in tags.intersection(own):
            shared[tag] = shared.get(tag, {*own}).intersection(own)
    for tag in sorted(tags):
        for other in sorted(shared.get(tag, set()).union(policies.requires.get(tag, ()))):
            parent[root(other)] = root(tag)
    given = units.position[units.id > 0]
    if len(given) and len(np.unique(given[~np.isnan(given)])) == len(given):
        return np.zeros(len(units.id), np.intp)
    track_of = {own: root(min(tags.intersection(own))) for own in distinct}
    return _numbered(map(track_of.__getitem__, units.tags))


def one_of_each_group(group: Ids) -> Mask:
    """The first of each, and all that are in none."""
    is_first: Mask = group == NO_GROUP
    if not is_first.all():
        is_first[np.unique(group, return_index=True)[1]] = True
    return is_first
