"""Item effects by empirical Bayes: items are shrunk toward their tags, and tags toward zero.

While fitting, each learner meets effects estimated from the other learners alone. So an item cannot
absorb its own learner's future, the shared parameters trust item effects as far as they deserve on
new answers, and the amount of shrinkage can be read from the data.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from app.model.fit.evidence import (
    COLUMNS,
    EFFORT,
    FIRST_SIGHT,
    PRECISION,
    PULL,
    REPEAT,
    Effects,
    Evidence,
    Prior,
    add_at,
    mean_over_tags,
    misfit,
    posterior,
    sum_by_memory,
    sum_by_slot,
)
from app.model.fit.gradient import Scoring
from app.model.fit.pieces import Piece, by_results, cut
from app.model.items import ITEM_VARIANCE, TAG_VARIANCE, Items, ItemTable, pack_items, tag_key
from app.model.kernels.compiled import Floats, Records, in_parallel
from app.model.kernels.tag_slots import TagSlots
from app.model.log import Catalog, Log
from app.model.records import ITEM

_TAG_PRIOR = Prior(TAG_VARIANCE, 0.7 * TAG_VARIANCE, 0.5, discrimination=0.0, correlation=0.7)
# Where the search for the items' prior starts, and what it is drawn back to.
_ITEM_PRIOR = Prior(ITEM_VARIANCE, 0.4 * ITEM_VARIANCE, 1.0, discrimination=0.3, correlation=0.75)
_PIECES_TO_TUNE_ON, _MEMORIES_TO_TUNE_ON = 20, 20_000
# A busy learner's answer says as much about its item as anyone's. Only a flood is discounted.
_FULL_SAY_WEIGHT = 0.1
# Where most items are well measured, the search cannot see the harm of shrinking too little.
_HIGHEST_VARIANCE = 1.5
_ITEMS_PER_BLOCK = 100_000
# A precision that keeps a handful of answers from defining what is common to all items.
_COMMON_PRECISION = 5.0


class ItemEffects:
    """The effects of a log's items, improved by one Newton step at each `refresh`."""

    def __init__(
        self, log: Log, start: "ItemEffects | None" = None, scoring: Scoring | None = None
    ) -> None:
        """`start` is the result for another log with the same catalog.

        With no `scoring`, every review counts in full.
        """
        scoring = scoring or by_results(log, np.ones(len(log)))
        self._catalog: Catalog = log.catalog
        self._prior: Prior = start._prior if start else _ITEM_PRIOR
        self._items: Items = (
            start._items._replace(effects=start._served_items())
            if start
            else pack_items(np.zeros(len(log.catalog.ids), ITEM), log.catalog)
        )
        self._tag_keys = np.unique(self._items.tag_keys)
        self.pieces = cut(log, scoring, self._items, self._tag_keys)
        self._pooling_prior = self._prior  # the one in force when `_by_tag` was summed
        self._by_memory: dict[Piece, Evidence] = {}
        self._by_item = np.zeros((len(log.catalog.ids), COLUMNS))
        self._by_tag = np.zeros((len(self._tag_keys), COLUMNS))
        self._common: Effects = (0.0, 0.0, 0.0)

    def left_out(self, piece: Piece) -> Records:
        """For each memory of a piece, its item's effects as the other learners show them."""
        if piece not in self._by_memory:
            return self._items.effects.take(piece.log.memories.item)
        return posterior(*self._from_others(piece), self._common, self._prior)

    def refresh(self, shared: Records, quizzes: Records) -> None:
        def observe(piece: Piece) -> None:
            log, effects = piece.log, self.left_out(piece)
            self._by_memory[piece] = sum_by_memory(
                piece.predictions(shared, quizzes, effects),
                np.minimum(piece.scoring.weight / _FULL_SAY_WEIGHT, 1),
                log.memories.of_event,
                effects,
            )

        in_parallel(observe, self.pieces)
        self._by_item[:], self._by_tag[:], self._pooling_prior = 0, 0, self._prior
        for piece in self.pieces:
            add_at(self._by_item, piece.log.memories.item, self._by_memory[piece])
        for piece in self.pieces:
            add_at(self._by_tag, piece.tag_of_slot, self._by_slot(piece))

        totals = self._by_item.sum(axis=0)
        first_sight, repeat, effort = (
            float(totals[PULL + effect] / (totals[PRECISION + effect] + _COMMON_PRECISION))
            for effect in (FIRST_SIGHT, REPEAT, EFFORT)
        )
        self._common = first_sight, repeat, effort
        if self.pieces:
            self._prior = self._best_prior()

    def table(self) -> ItemTable:
        """The effects to serve, from all learners."""
        ids, tags = self._catalog.ids, self._catalog.tags
        by_key = dict(zip(self._tag_keys.tolist(), self._served_tags().tolist(), strict=True))
        order = np.argsort(ids)
        effects = self._served_items().take(order)
        return ItemTable(
            np.asarray(ids, np.int64)[order],
            effects,
            {name: by_key[tag_key(name)] for name in sorted(set().union(*set(tags)))},
            self._prior.first_sight,
        )

    def _served_tags(self) -> Records:
        uses = [piece.tag_of_slot for piece in self.pieces]
        return self._tag_effects(self._by_tag * _trust(uses, len(self._by_tag)))

    def _served_items(self) -> Records:
        tags = np.searchsorted(self._tag_keys, self._items.tag_keys).astype(np.int32)
        effects = mean_over_tags(self._served_tags(), TagSlots(self._items.tag_start, tags))
        trust = _trust([piece.log.memories.item for piece in self.pieces], len(effects))
        # In blocks and in place, since a catalog can hold millions of items.
        for start in range(0, len(effects), _ITEMS_PER_BLOCK):
            block = slice(start, start + _ITEMS_PER_BLOCK)
            evidence = self._by_item[block] * trust[block]
            effects[block] = posterior(evidence, effects[block], self._common, self._prior)
        return effects

    def _tag_effects(self, evidence: Floats) -> Records:
        return posterior(evidence, np.zeros(len(evidence), ITEM), self._common, _TAG_PRIOR)

    def _by_slot(self, piece: Piece) -> Evidence:
        """Worked out afresh each time, since it can take as much room as the log."""
        by_memory, item = self._by_memory[piece], piece.log.memories.item
        return sum_by_slot(by_memory, item, self._by_item, piece.tag_slots, self._pooling_prior)

    def _from_others(self, piece: Piece) -> tuple[Floats, Records]:
        """By memory: the other learners' evidence on its item, and their verdict on its tags."""
        on_tags = self._by_tag.take(piece.tag_of_slot, axis=0) - self._by_slot(piece)
        on_item = self._by_item.take(piece.log.memories.item, axis=0) - self._by_memory[piece]
        return on_item, mean_over_tags(self._tag_effects(on_tags), piece.tag_slots)

    def _best_prior(self) -> Prior:
        """The prior under which the other learners best predict each memory's own evidence."""
        pieces = self.pieces[:: -(-len(self.pieces) // _PIECES_TO_TUNE_ON)]
        stride = -(-sum(len(self._by_memory[piece]) for piece in pieces) // _MEMORIES_TO_TUNE_ON)

        def thinned(piece: Piece) -> list[Records]:
            tables = self._by_memory[piece], *self._from_others(piece)
            return [table[::stride].copy() for table in tables]

        parts = in_parallel(thinned, pieces)
        own, others, from_tags = map(np.concatenate, zip(*parts, strict=True))
        own, centre = np.asfortranarray(own, np.float64), _unbounded(_ITEM_PRIOR)

        def loss(point: Floats) -> float:
            effects = posterior(others, from_tags, self._common, _bounded(point))
            penalty = float(np.sum((point - centre) ** 2)) / 2
            return stride * misfit(own, effects, self._common) + penalty

        bounds = [*[(-6, math.log(_HIGHEST_VARIANCE))] * 2, (-2, 2)]
        best = minimize(loss, _unbounded(self._prior), bounds=bounds, options={"maxiter": 6})
        return _bounded(best.x)


def _trust(uses: Sequence[NDArray[np.int32]], count: int) -> Floats:
    """A column: the share of each item's or tag's evidence to serve, given each learner's uses.

    If only one learner has met it, that learner's own state already holds the evidence, and to
    serve it would count it twice. It is worth the chance that the next answer is someone else's.
    """
    learners = np.zeros(count)
    for used in uses:
        np.add.at(learners, used, 1.0)
    shared = learners > 1
    return np.where(shared, 1.0, learners[shared].sum() / max(learners.sum(), 1))[:, None]


def _unbounded(prior: Prior) -> Floats:
    variances = prior.first_sight, prior.repeat
    return np.array([*map(math.log, variances), math.atanh(prior.correlation)])


def _bounded(point: Floats) -> Prior:
    first_sight, repeat = map(math.exp, point[:-1])
    return _ITEM_PRIOR._replace(
        first_sight=first_sight, repeat=repeat, correlation=math.tanh(point[-1])
    )
