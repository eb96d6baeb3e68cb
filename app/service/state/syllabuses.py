"""The skills' questions and the syllabuses that a process has lately needed.

Each is kept with the catalogue's revision that it is true for, and checked against what has changed
since. So an app that makes up a question for every answer has none of them read again.
"""

from collections.abc import Collection, Sequence
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from app.schedule.course.questions import QuestionBank, most_questions
from app.schedule.course.syllabus import Syllabus
from app.schedule.memories.memory_table import ItemColumns
from app.service.configuration import Configuration
from app.service.state.catalog import MOST_COURSE_ITEMS, CatalogCache
from app.service.state.courses import still_studied
from app.store.catalog import items
from app.store.engine.database import Database
from app.store.revisions import read_revisions

_QUICK_CARDS = 2000


class NotQuickError(Exception):
    """Other users' requests would be kept waiting."""


class Enrolment(NamedTuple):
    enrolled: tuple[str, ...]
    left: tuple[str, ...]
    only: tuple[str, ...]  # if there are any, just what has one of these tags is wanted

    def wants(self, items: ItemColumns) -> np.ndarray:
        wanted = still_studied(items, {"enrolled_tags": self.enrolled, "left_tags": self.left})
        return wanted & items.having(self.only) if self.only else wanted


class _KeptBank(NamedTuple):
    configuration: int
    revision: int
    newest_id: int
    bank: QuestionBank


class _KeptSyllabus(NamedTuple):
    configuration: int
    revision: int
    syllabus: Syllabus


class SyllabusCache:
    def __init__(self, database: Database, catalog: CatalogCache) -> None:
        self._database, self._catalog, self._lock = database, catalog, Lock()
        self._bank: _KeptBank | None = None
        self._syllabuses = LRUCache[Enrolment, _KeptSyllabus](
            2 * MOST_COURSE_ITEMS, lambda kept: 50 + len(kept.syllabus.track)
        )

    def bank(self, configuration: Configuration, quick: bool = False) -> QuestionBank:
        skills, kept = configuration.policies.skills, self._bank
        if not skills:
            return _NO_SKILLS
        if kept and kept.configuration == configuration.number:
            revision, changed = self._catalog.changes_since(kept.revision)
            if changed == []:
                return kept.bank
            if changed and changed[0].id > kept.newest_id:
                added = [i for i in changed if not (i.retired or skills.isdisjoint(i.tags))]
                bank = kept.bank.with_questions(ItemColumns.of(added))
                newest_id = added[-1].id if added else kept.newest_id
                self._bank = _KeptBank(configuration.number, revision, newest_id, bank)
                return bank
        if quick:
            raise NotQuickError
        with self._database.snapshot() as connection:
            revision = read_revisions(connection).catalog
            found = items.oldest_questions(connection, most_questions(len(skills)))
        labels = {tag: configuration.tags[tag].label for tag in skills}
        bank = QuestionBank.of(labels, ItemColumns.of(found))
        self._bank = _KeptBank(configuration.number, revision, found[-1].id if found else 0, bank)
        return bank

    def syllabus(self, configuration: Configuration, enrolment: Enrolment, quick: bool) -> Syllabus:
        bank, policies = self.bank(configuration, quick), configuration.policies
        with self._lock:
            kept = self._syllabuses.get(enrolment)
        is_current = kept and kept.configuration == configuration.number
        if kept and is_current and kept.syllabus.skills is bank.skills:
            revision, changed = self._catalog.changes_since(kept.revision)
            if changed == []:
                return kept.syllabus
            if changed and not _is_changed(kept.syllabus, changed, policies.skills):
                return self._keep(enrolment, kept._replace(revision=revision))
        revision = self._catalog.revision  # what is read is at least as new
        cards_of = partial(self._cards, _QUICK_CARDS if quick else MOST_COURSE_ITEMS)
        made = Syllabus.of(enrolment.enrolled, policies, bank, cards_of, enrolment.wants)
        return self._keep(enrolment, _KeptSyllabus(configuration.number, revision, made))

    def units(
        self, configuration: Configuration, tags: Sequence[str], quick: bool = False
    ) -> ItemColumns:
        """The cards and skills that have one of these tags. A skill stands for a fresh question."""
        own = self.syllabus(configuration, Enrolment(tuple(tags), (), tuple(tags)), quick)
        return own.units.take(np.flatnonzero(own.wanted))

    def _keep(self, enrolment: Enrolment, kept: _KeptSyllabus) -> Syllabus:
        with self._lock:
            self._syllabuses[enrolment] = kept
        return kept.syllabus

    def _cards(self, most: int, tags: Collection[str]) -> ItemColumns:
        found = []
        if tags:
            with self._database.snapshot() as connection:
                limit = min(most + 1, MOST_COURSE_ITEMS)
                found = items.items_with_tags(connection, tags, limit, only_cards=True)
        if len(found) > most:
            raise NotQuickError
        return ItemColumns.of(found)


def _is_changed(syllabus: Syllabus, changed: list[items.Item], skills: frozenset[str]) -> bool:
    if len(syllabus.find(np.array([item.id for item in changed]))[0]):
        return True
    return any(
        skills.isdisjoint(i.tags) and not syllabus.taken_in.isdisjoint(i.tags) for i in changed
    )


_NO_SKILLS = QuestionBank.of({}, ItemColumns.of([]))
