"""A process's copy of what all users share. No lock is held while the database is asked."""

from dataclasses import replace
from threading import Lock

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection

from app.model.live_effects import LIVE_EFFECT, LiveEffects
from app.model.model import Model
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import SharedPolicies
from app.service.configuration import Configuration
from app.service.state.catalog import CatalogCache
from app.service.state.syllabuses import SyllabusCache
from app.store.catalog.tags import read_tag_settings
from app.store.engine.database import Database
from app.store.revisions import Revisions
from app.store.training import live_items, models
from app.store.users.experiments import all_experiments


class SharedState:
    def __init__(self, database: Database) -> None:
        self.catalog, self._lock = CatalogCache(database), Lock()
        self.syllabuses = SyllabusCache(database, self.catalog)
        self._models = LRUCache[int, Model](3)
        self._configuration: Configuration | None = None

    def model(self, connection: Connection, version: int) -> Model:
        with self._lock:
            if model := self._models.get(version):
                return model
        model = Model.from_bytes(models.read_parameters(connection, version))
        with self._lock:
            return self._models.setdefault(version, replace(model, live=LiveEffects()))

    def follow(self, connection: Connection, revisions: Revisions) -> Configuration:
        """Catch up with these revisions at least."""
        configuration = self._configuration
        if configuration is None or configuration.number < revisions.configuration:
            self._configuration = configuration = self._read(connection, revisions.configuration)
        self.catalog.follow(connection, revisions)
        live = configuration.model.live
        while (known := live.revision) < revisions.live:
            rows = live_items.published_since(connection, configuration.version, known)
            ids, effects = [row[0] for row in rows], [tuple(row[1:]) for row in rows]
            with self._lock:
                if live.revision == known:
                    live.update(np.array(ids, np.int64), np.array(effects, LIVE_EFFECT))
                    live.revision = revisions.live
        return configuration

    def _read(self, connection: Connection, number: int) -> Configuration:
        _, version, settings, tag_policies = models.read_configuration(connection, number)
        model = self.model(connection, version)
        policy = Policy(model.quiz_type).overridden(settings)
        tags = read_tag_settings(connection)
        skills = frozenset(tag for tag, own in tags.items() if own.skill)
        if self._configuration and skills == self._configuration.policies.skills:
            skills = self._configuration.policies.skills  # caches compare the same object at once
        requires = {tag: own.requires for tag, own in tags.items() if own.requires}
        own_quiz_types = "quiz_type" not in settings
        policies = SharedPolicies(policy, tag_policies, own_quiz_types, skills, requires)
        until_us = models.read_version(connection, version).received_until_us
        experiments = all_experiments(connection)
        return Configuration(number, version, model, policies, until_us, experiments, tags)
