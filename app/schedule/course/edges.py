"""A course is most often known up to some point, its edge. The model knows nothing of order."""

from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.schedule.course.syllabus import Links
from app.schedule.memories.memory_table import ItemColumns
from app.schedule.policies.rules import SharedPolicies

Stages = NDArray[np.uint8]  # by order and item: how far through the course it comes
_STAGES = 256
_DRAWN_ORDERS = 15
_GUESSES_AND_SLIPS = (0.01, 0.02), (0.08, 0.08), (0.25, 0.05)
_WIDTHS = 0.005, 0.04, 0.12  # of an edge, as a share of the course
_MIDDLES = (np.arange(_STAGES) + 0.5) / _STAGES
# The chance of a pass, by edge and stage. Some edges lie beyond the ends: all is known, or nothing.
_PASS = np.array(
    [
        guess + (1 - slip - guess) / (1 + np.exp((_MIDDLES - edge) / width))
        for guess, slip in _GUESSES_AND_SLIPS
        for width in _WIDTHS
        for edge in np.linspace(-0.1, 1.1, 78)
    ]
)
_LOG_CHANCES = np.log([1 - _PASS.T, _PASS.T])  # by result, stage and edge


class Belief(NamedTuple):
    """About the score, which is the mean chance over a set, and about each item."""

    score: float
    variance: float
    chance: Floats
    covariance: Floats  # of each answer with the score


def stages_of(items: ItemColumns, policies: SharedPolicies) -> Stages:
    """In the order of positions and, if tags require others, in some orders that this allows."""
    present = set[str]().union(*set(items.tags))
    skills = {tag: n for n, tag in enumerate(sorted(present & policies.skills))}
    asks, first = Links.of(items.tags, skills), np.full(len(skills), np.inf)
    np.minimum.at(first, asks.end, items.places[asks.start])
    places = items.places.copy()  # a question comes with the last of its skills
    places[asks.start] = -np.inf
    np.maximum.at(places, asks.start, first[asks.end])
    orders = [places]
    if gated := policies.with_required(present) & policies.requires.keys():
        graph = {tag: policies.requires.get(tag, ()) for tag in sorted({*gated, *skills})}
        rows = {tag: n for n, tag in enumerate(TopologicalSorter(graph).static_order())}
        times = np.random.default_rng(0).exponential(size=(len(rows), _DRAWN_ORDERS))
        for tag, row in rows.items():
            times[row] += times[[rows[other] for other in graph.get(tag, ())]].max(0, initial=0)
        has, latest = Links.of(items.tags, rows), np.zeros((len(places), _DRAWN_ORDERS))
        np.maximum.at(latest, has.start, times[has.end])
        within = _shares(places)
        orders += [_shares(time) * len(places) + within for time in latest.T]
    return (np.array([*map(_shares, orders)]) * _STAGES).astype(np.uint8)


def _shares(values: NDArray[Any]) -> Floats:
    """Of the values, how many are below each. Equal ones count as half."""
    _, rank, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[rank] / len(values))


def edge_belief(stages: Stages, weights: Floats, signs: NDArray[np.int8]) -> tuple[Belief, float]:
    """By Bayes' rule over every order and edge. Also the log of the chance of these answers."""
    results = (signs[signs != 0] > 0).astype(np.intp)
    logs = np.array([_LOG_CHANCES[results, order].sum(axis=0) for order in stages[:, signs != 0]])
    logs[1:] -= np.log(_DRAWN_ORDERS)  # together, they are as likely as the author's
    belief = np.exp(logs - (total := np.logaddexp.reduce(logs, axis=None)))
    # einsum, unlike BLAS, starts no threads, which would cost more than they save.
    by_stage = np.array([np.bincount(order, weights, _STAGES) for order in stages])
    scores = np.einsum("os,es->oe", by_stage, _PASS)
    scores -= (score := (belief * scores).sum())
    chance, covariance = (
        np.take_along_axis(np.einsum("oe,es->os", each, _PASS), stages, 1).sum(axis=0)
        for each in (belief, belief * scores)
    )
    evidence = total - np.log(len(_PASS) * min(len(stages), 2))
    return Belief(score, (belief * scores**2).sum(), chance, covariance), evidence
