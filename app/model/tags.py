"""Questions about a learner's tags, by name."""

import math
from collections.abc import Sequence

import numpy as np

from app.model.items import tag_key
from app.model.kernels.compiled import Floats, Records
from app.model.log import Catalog
from app.model.model import Model
from app.model.predict import draw_curves
from app.model.records import CURVE, LEARNER, TAG, Part
from app.model.replay import as_records, new_memories


def tag_states(model: Model, learner: bytes | None, tags: Sequence[str]) -> Records:
    """A `TAG` record for each. One that the learner has not met has no `answers`."""
    stored = np.frombuffer(learner or model.new_learner, TAG, offset=LEARNER.itemsize)
    keys, states = np.fromiter(map(tag_key, tags), np.int64, len(tags)), np.zeros(len(tags), TAG)
    if len(stored):
        order = stored["key"].argsort()
        rows = order[np.minimum(np.searchsorted(stored["key"][order], keys), len(order) - 1)]
        np.copyto(states, stored.take(rows), where=stored["key"][rows] == keys)
    return states


def fresh_questions(tags: Sequence[str], skills: frozenset[str]) -> Catalog:
    """For each tag, an item that has just that tag and that no model knows."""
    return Catalog(np.full(len(tags), -1), [(tag,) for tag in tags], skills)


def tag_curves(
    model: Model,
    learner: bytes | None,
    tags: Sequence[str],
    skills: frozenset[str],
    lasting: bool = False,
) -> Floats:
    """Of a fresh question on each tag, from its last answer on. One not yet met counts as unseen.

    A `lasting` curve leaves out the latest sitting's form, for a due time to rest on.
    """
    items, owner = model.items.one_on_each(tags, skills), np.zeros(len(tags), np.int32)
    curves = draw_curves(model, [learner], owner, items, new_memories(len(tags)))
    records, states = as_records(curves, CURVE), tag_states(model, learner, tags)
    stability_days = math.exp(model.parameters["log_tag_days"]) + states["span_days"]
    records["stability_days"] = np.where(states["answers"] > 0, stability_days, 0)
    if lasting:
        records["line"][:, Part.FIRST_SIGHT_FORM] = 0
    return curves
