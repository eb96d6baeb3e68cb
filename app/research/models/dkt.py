"""Deep knowledge tracing (Piech and others, 2015): an LSTM over each learner's answers.

An item is read and asked about through its symbols: its skills, and itself if it is common enough.
"""

import heapq
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from app.evaluation.prequential import Forecast
from app.evaluation.scores import review_losses
from app.evaluation.split import validation_part
from app.model.kernels.compiled import Floats
from app.model.log import Catalog, Kind, Log
from app.research.models import dkt_network as network
from app.research.models.dkt_network import LANES, STEPS, Batch, Weights
from app.research.models.encounters import Skill, item_skills
from app.research.models.interface import positions, timeless_forecast

_FEWEST_EVENTS = 50  # for a skill or an item to have a symbol
_MOST_SYMBOLS = 6  # for one item
_LONGEST_PIECE = 1500  # longer histories are cut for training, so that the lanes stay full
MOST_EPOCHS = 60
_PATIENCE_UPDATES = 300


class Vocabulary(NamedTuple):
    """Symbol 0 is padding and 1 belongs to every item."""

    item_ids: NDArray[np.int64]
    symbols: dict[Skill, int]

    def spell(self, catalog: Catalog) -> NDArray[np.int32]:
        spelt = np.zeros((len(catalog.ids), _MOST_SYMBOLS), np.int32)
        for row, item, tags in zip(spelt, catalog.ids.tolist(), catalog.tags, strict=True):
            own = [1, *(self.symbols[name] for name in (item, *tags) if name in self.symbols)]
            row[: len(own)] = own[:_MOST_SYMBOLS]
        return spelt


@dataclass(frozen=True)
class Dkt:
    vocabulary: Vocabulary
    weights: Weights

    def predict(self, log: Log) -> Forecast:
        return timeless_forecast(log, *self.chances(log))

    def chances(self, log: Log) -> Floats:
        """Two rows: the chance on each event's item just before it, and just after."""
        chances, state = np.full((2, len(log)), np.nan), network.blank_state()
        for rows, batch in _batches(log, self.vocabulary):
            state, log_odds = network.predict(self.weights, state, batch)
            chances[:, rows[rows >= 0]] = expit(np.asarray(log_odds)[:, rows >= 0])
        return chances


def fit_dkt(log: Log, *, by_item: bool = True) -> Dkt:
    """Stops when held-out answers no longer improve, and keeps the weights that did best.

    Without `by_item`, the network knows items by their skills alone, as in the paper.
    """
    vocabulary, held = _vocabulary(log, by_item), validation_part(log, learner_share=0.1)
    training = log.take(~held)
    followed = np.isin(log.events.learner, log.events.learner[held])
    tested, scored = log.take(followed), (held & (log.events.kind == Kind.REVIEW))[followed]

    trainer = network.new_trainer(len(vocabulary.symbols) + 2, len(vocabulary.item_ids) + 1)
    best, lowest, stale = Dkt(vocabulary, trainer.average), np.inf, 0
    shuffler = np.random.default_rng(0)
    for _ in range(MOST_EPOCHS):
        state, batches = network.blank_state(), _batches(training, vocabulary, shuffler)
        for _, batch in batches:
            trainer, state = network.train(trainer, state, batch)
        model, stale = Dkt(vocabulary, trainer.average), stale + len(batches)
        losses = review_losses(model.chances(tested)[0, scored], tested.events.result[scored])
        if losses.sum() <= lowest:
            best, lowest, stale = model, losses.sum(), 0
        elif stale >= _PATIENCE_UPDATES:
            break
    return best


def _vocabulary(log: Log, by_item: bool) -> Vocabulary:
    skills, matrix = item_skills(log.catalog)
    uses = np.bincount(log.events.item, minlength=len(log.catalog.ids))
    names = [skills[n] for n in np.flatnonzero(uses @ matrix >= _FEWEST_EVENTS)]
    names += log.catalog.ids[by_item & (uses >= _FEWEST_EVENTS)].tolist()
    return Vocabulary(
        log.catalog.ids[by_item & (uses > 0)],
        {name: n for n, name in enumerate(dict.fromkeys(names), 2)},
    )


def _batches(
    log: Log, vocabulary: Vocabulary, shuffler: np.random.Generator | None = None
) -> list[tuple[NDArray[np.int64], Batch]]:
    """Histories end to end in parallel lanes, so that every batch has one shape. Padding is -1."""
    rows = np.flatnonzero(log.events.kind <= Kind.STUDY)
    if not len(rows):
        return []
    learner = log.events.learner[rows]
    number = np.arange(len(rows)) - np.searchsorted(learner, learner)
    is_first = (number % _LONGEST_PIECE if shuffler else number) == 0
    pieces = np.array(list(pairwise([*np.flatnonzero(is_first), len(rows)])))
    # Long pieces go first and short ones fill the ends; training mixes the order a little.
    jitter = shuffler.uniform(0.1, 1, len(pieces)) if shuffler else 1
    ends, cell = [(0, lane) for lane in range(LANES)], np.empty(len(rows), np.int64)
    for start, stop in pieces[np.argsort(-np.diff(pieces)[:, 0] * jitter)].tolist():
        end, lane = ends[0]
        cell[start:stop] = np.arange(end, end + stop - start) * LANES + lane
        heapq.heapreplace(ends, (end + stop - start, lane))
    grid = np.full((cell.max() // (STEPS * LANES) + 1, STEPS, LANES), -1)
    grid.flat[cell] = np.arange(len(rows))

    item, real = log.events.item[rows][grid], grid >= 0
    columns = (
        vocabulary.spell(log.catalog)[item],
        positions(vocabulary.item_ids, log.catalog.ids).astype(np.int32)[item],
        np.where(real, log.events.result[rows][grid], np.float32("nan")),
        is_first[grid],
    )
    batches = map(Batch._make, zip(*columns, strict=True))
    return list(zip(np.where(real, rows[grid], -1), batches, strict=True))
