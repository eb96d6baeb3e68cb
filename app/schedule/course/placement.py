"""A placement test's next question: the one whose answer is expected to move the score most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.model.doubt import Doubt
from app.model.items import ITEM_VARIANCE
from app.model.kernels.compiled import Floats
from app.model.log import Events, Kind, Log
from app.model.replay import predict_log
from app.model.summaries import Estimate, estimates
from app.schedule.course.edges import Belief, Stages, edge_belief
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.policies.rules import Mask, Rows

_SAMPLE = 300  # of a larger set, so many evenly spaced items are scored, and so many compared
# A question is worth asking if it should move the score by this much for each one already asked.
_LEAST_MOVE = 0.0006
# A question's worth is raised at random by up to this share, divided by its number in the test.
# The first ones would be the same for everyone; later, answers have set people apart.
_VARIETY = 2.0
_MOST_TAGS_COVERED = 20
_ODDS_OF_AN_EDGE = 2.0
_ODDS_KEPT = 0.8  # for each item that they have practised, which only the model follows


class Exam(NamedTuple):
    items: ItemColumns  # by id
    stages: Stages
    tags: Sequence[str]  # that it was asked for by
    quiz_type: str


class Step(NamedTuple):
    row: int | None  # of the item to ask
    score: Estimate
    done: bool


def next_step(own: MemoryTable, exam: Exam, at_us: int, seed: int) -> Step:
    """`own` is a learner's table."""
    items, stages, tags, quiz_type = exam
    ids, stats = own.items.id, own.stats
    used = items.rows_of(ids[stats["seen"] | stats["placed"] | stats["suspended"]])
    count = len(items.rows_of(ids[stats["placed"]]))
    is_left, order = np.ones(len(items.id), bool), stages[0].argsort(kind="stable")
    is_left[used] = False
    luck = np.random.default_rng([seed, len(used)])
    scored, offered = _spaced(order), _spaced(order[is_left[order]], luck.random())
    rows = np.unique(np.concatenate([scored, offered, _spaced(used)]))
    table, weights = own.of_items(items.take(rows)), np.isin(rows, scored) / len(scored)
    score, variance, chance, covariance = _belief(table, stages[:, rows], weights, at_us, quiz_type)

    moves = np.where(is_left[rows], covariance**2 / (chance * (1 - chance)), -1)
    is_done = bool(moves.max() < (_LEAST_MOVE * count) ** 2)
    if is_done and (is_owed := is_left[rows] & _owed(table, stages[0, rows], tags)).any():
        moves[~is_owed], is_done = -1, False
    worth = moves * (1 + _VARIETY / (1 + count) * luck.random(len(rows)))
    bounds = estimates(np.array([score]), np.array([variance / (score * (1 - score)) ** 2]))
    row = int(rows[worth.argmax()]) if len(offered) else None
    return Step(row, Estimate(*bounds[:, 0].tolist()), is_done)


def _owed(table: MemoryTable, stage: Stages, tags: Sequence[str]) -> Mask:
    """The queue skips nothing on one pass alone, nor any of a tag that was not asked about."""
    asked = np.flatnonzero(signs := table.stats["known_before"])
    first = asked[stage[asked].argsort(kind="stable")[:2]]
    if np.sign(signs[first]).tolist() == [1, -1]:
        return np.asarray(stage <= stage[first[0]])
    unasked = {*tags}.difference(*table.items.tags[asked])
    return table.items.having(unasked if len(tags) <= _MOST_TAGS_COVERED else ())


def _spaced(rows: Rows, start: float = 0.5) -> Rows:
    count = min(len(rows), _SAMPLE)
    return rows[((np.arange(count) + start) * len(rows) / max(count, 1)).astype(np.intp)]


def _belief(
    table: MemoryTable, stages: Stages, weights: Floats, at_us: int, quiz_type: str
) -> Belief:
    """The model's and that of an edge, each weighed by how well it foretold the first answers."""
    chance, signs = (
        table.recall(table.present_curves(), at_us, quiz_type),
        table.stats["known_before"],
    )
    items = table.model.items.look_up(table.catalog)
    doubt = Doubt.of_items(table.model, table.learners[0].state, items, table.states, at_us)
    slope = chance * (1 - chance)
    shared = doubt.covariance(weights * slope)
    covariance = shared * slope / np.sqrt(1 + slope * doubt.variance)
    model = Belief(float(weights @ chance), float(weights * slope @ shared), chance, covariance)

    is_met = (signs != 0) | table.stats["seen"]
    edge, log_odds = edge_belief(stages, weights * ~is_met, signs)
    edge = edge._replace(score=edge.score + weights * is_met @ chance)
    log_odds -= _log_chance_of_answers(table.take(np.flatnonzero(signs)), quiz_type)
    # Order stands in for difficulty, so it counts for less as a fit measures that.
    unmeasured = np.clip(items.effects["variance"].mean() / ITEM_VARIANCE, 1e-6, 1)
    log_odds += np.log(_ODDS_OF_AN_EDGE * unmeasured**2 * _ODDS_KEPT ** table.stats["seen"].sum())
    share = (1 + np.tanh(log_odds / 2)) / 2

    mixed = Belief._make((1 - share) * a + share * b for a, b in zip(model, edge, strict=True))
    apart = share * (1 - share) * (edge.score - model.score)
    return mixed._replace(
        variance=mixed.variance + apart * (edge.score - model.score),
        covariance=mixed.covariance + apart * (edge.chance - model.chance),
    )


def _log_chance_of_answers(table: MemoryTable, quiz_type: str) -> float:
    rows = table.stats["created_us"].argsort(kind="stable")
    passed = table.stats["known_before"][rows] > 0
    events = Events.of(item=rows, result=passed, kind=Kind.PLACEMENT)
    chance = predict_log(table.model, Log(events, table.catalog, [quiz_type], 1))[0]
    return float(np.log(np.where(passed, chance, 1 - chance)).sum())
