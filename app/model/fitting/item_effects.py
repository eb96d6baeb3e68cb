"""Item effects by empirical Bayes: items are shrunk toward their tags, and tags toward zero.

While fitting, each learner meets effects estimated from the other learners alone. So an item cannot
absorb its own learner's future, the shared parameters trust item effects as far as they deserve on
new answers, and the amount of shrinkage can be read from the data.

Arrays here have one row for each of three channels: first sight, repeat and effort.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from app.model.compiled import Floats, Records, in_parallel, kernel
from app.model.fitting.pieces import Piece
from app.model.items import ITEM_VARIANCE, TAG_VARIANCE, Items, ItemTable, tag_key
from app.model.log import Catalog
from app.model.state import ITEM
from app.model.walk import OUTCOME, Notes, walk

FIRST_SIGHT, REPEAT, EFFORT = range(3)
# One learner's answers on an item, or on a tag, share that learner's quirks, which have these
# variances. However many answers there are, they weigh no more than the quirk allows.
_ITEM_QUIRK = np.array([[0.0], [0.3], [1.0]])
_TAG_QUIRK = np.array([[0.05], [0.05], [1.0]])
_PIECES_TO_TUNE_ON, _MEMORIES_TO_TUNE_ON = 20, 20_000


class Prior(NamedTuple):
    first_sight: float  # variances
    repeat: float
    correlation: float  # between those two
    effort: float = 1.0


_TAG_PRIOR = Prior(TAG_VARIANCE, 0.7 * TAG_VARIANCE, 0.7, 0.5)
_ITEM_PRIOR = Prior(ITEM_VARIANCE, 0.4 * ITEM_VARIANCE, 0.75)


def posterior_mean(evidence: Floats, prior: Prior) -> Floats:
    """`evidence` is a Gaussian likelihood: precision times estimate, then precision."""
    pull, precision = evidence
    first, repeat = prior.first_sight, prior.repeat
    both = prior.correlation * (first * repeat) ** 0.5
    a, b = 1 + first * precision[FIRST_SIGHT], both * precision[REPEAT]
    c, d = both * precision[FIRST_SIGHT], 1 + repeat * precision[REPEAT]
    u = first * pull[FIRST_SIGHT] + both * pull[REPEAT]
    v = both * pull[FIRST_SIGHT] + repeat * pull[REPEAT]
    determinant = a * d - b * c
    effort = pull[EFFORT] / (precision[EFFORT] + 1 / prior.effort)
    return np.array([(d * u - b * v) / determinant, (a * v - c * u) / determinant, effort])


def first_sight_variance(evidence: Floats, prior: Prior) -> Floats:
    precision = evidence[1]
    told = prior.repeat * precision[REPEAT]
    variance = prior.first_sight * (1 - prior.correlation**2 * told / (1 + told))
    return np.asarray(variance / (1 + variance * precision[FIRST_SIGHT]))


def _beyond(evidence: Floats, expected: Floats) -> Floats:
    """The same evidence, about the difference from what was expected."""
    return np.array([evidence[0] - evidence[1] * expected, evidence[1]])


def _sum_by(groups: NDArray[Any], values: NDArray[Any], count: int) -> Floats:
    rows = values.reshape(math.prod(values.shape[:-1]), len(groups))
    sums = np.array([np.bincount(groups, row, count) for row in rows], np.float64)
    return sums.reshape(*values.shape[:-1], count)


def _add_at(totals: Floats, groups: NDArray[Any], values: NDArray[Any]) -> None:
    for index in np.ndindex(totals.shape[:-1]):
        np.add.at(totals[index], groups, values[index].astype(np.float64, copy=False))


@dataclass(frozen=True)
class _Findings:
    """The evidence in one piece."""

    piece: Piece
    by_memory: NDArray[np.float32]
    by_skill: NDArray[np.float32]  # that is, by learner and tag


@dataclass(frozen=True)
class ItemEffects:
    items: Items  # with the effects to assume until there are findings
    pieces: Sequence[Piece]
    prior: Prior = _ITEM_PRIOR
    _findings: Sequence[_Findings] = ()
    _by_item: Floats = field(default_factory=lambda: np.empty(0))
    _by_tag: Floats = field(default_factory=lambda: np.empty(0))

    def left_out(self, index: int) -> Records:
        """For each memory of a piece, its item's effects as the other learners show them."""
        if not self._findings:
            return self.items.effects[self.pieces[index].log.memories.item]
        from_tags, from_others = self._without_own(self._findings[index])
        return _as_records(from_tags + posterior_mean(from_others, self.prior))

    def all_left_out(self) -> list[Records]:
        return in_parallel(self.left_out, range(len(self.pieces)))

    def refreshed(self, shared: Records, quizzes: Records) -> Self:
        """One Newton step on every effect."""

        def observe(index: int) -> NDArray[np.float32]:
            return _observe(self.pieces[index], shared, quizzes, self.left_out(index))

        observed = in_parallel(observe, range(len(self.pieces)))
        # What all items have in common belongs to the shared parameters.
        totals = (found.sum(axis=-1, dtype=np.float64) for found in observed)
        pull, precision = sum(totals, start=np.zeros((2, 3)))
        by_item = np.zeros((2, 3, len(self.items.effects)))
        for piece, found in zip(self.pieces, observed, strict=True):
            found[0] -= found[1] * (pull / (precision + 5))[:, None].astype(np.float32)
            _add_at(by_item, piece.log.memories.item, found)

        # A much-answered item is still only one example of its tags.
        variances = np.array([[self.prior.first_sight], [self.prior.repeat], [self.prior.effort]])
        weights = (1 / (1 + variances * by_item[1])).astype(np.float32)
        findings = in_parallel(
            lambda index: _pool_by_skill(self.pieces[index], observed[index], weights),
            range(len(self.pieces)),
        )
        by_tag = np.zeros((2, 3, len(np.unique(self.items.tag_keys))))
        for finding in findings:
            _add_at(by_tag, finding.piece.tag_of_skill, finding.by_skill)
        tallied = replace(self, _findings=findings, _by_item=by_item, _by_tag=by_tag)
        return replace(tallied, prior=tallied._best_prior())

    def served(self) -> Records:
        """Each item's effects as all learners show them."""
        start, count = self.items.tag_start, len(self.items.effects)
        tag_of_link = np.unique(self.items.tag_keys, return_inverse=True)[1]
        inherited = _mean_over_tags(start, self._served_tags()[:, tag_of_link])
        from_tags, tag_variance = inherited[:-1], inherited[-1] / np.maximum(np.diff(start), 1)

        trust = _trust([piece.log.memories.item for piece in self.pieces], count)
        evidence = _beyond(self._by_item * trust, from_tags)
        effects = _as_records(from_tags + posterior_mean(evidence, self.prior))
        # Doubt about the tags matters only as far as the item's own evidence leaves room for it.
        variance = first_sight_variance(evidence, self.prior)
        effects["variance"] = variance + tag_variance * (variance / self.prior.first_sight) ** 2
        return effects

    def table(self, catalog: Catalog) -> ItemTable:
        keys = np.unique(self.items.tag_keys).tolist()
        by_key = dict(zip(keys, self._served_tags().T.tolist(), strict=True))
        names = sorted({name for tags in catalog.tags for name in tags})
        order = np.argsort(catalog.ids)
        return ItemTable(
            np.asarray(catalog.ids, np.int64)[order],
            self.served()[order],
            tuple(tuple(catalog.tags[position]) for position in order.tolist()),
            {name: tuple(by_key[tag_key(name)]) for name in names},
            self.prior.first_sight,
        )

    def _served_tags(self) -> Floats:
        """The three channels, and the variance of the first."""
        trust = _trust([piece.tag_of_skill for piece in self.pieces], self._by_tag.shape[-1])
        evidence = self._by_tag * trust
        return np.vstack(
            [posterior_mean(evidence, _TAG_PRIOR), first_sight_variance(evidence, _TAG_PRIOR)]
        )

    def _without_own(self, finding: _Findings) -> tuple[Floats, Floats]:
        """By memory: what others show of its item's tags, and their evidence beyond that."""
        piece = finding.piece
        others = self._by_tag.take(piece.tag_of_skill, axis=-1) - finding.by_skill
        by_link = posterior_mean(others, _TAG_PRIOR).take(piece.links.slots, axis=-1)
        from_tags = _mean_over_tags(piece.links.slot_start, by_link)
        others = self._by_item.take(piece.log.memories.item, axis=-1) - finding.by_memory
        return from_tags, _beyond(others, from_tags)

    def _best_prior(self) -> Prior:
        """The prior under which the other learners best predict each memory's evidence."""
        if not self._findings:
            return self.prior
        findings = self._findings[:: -(-len(self._findings) // _PIECES_TO_TUNE_ON)]
        from_tags, others = (
            np.concatenate(parts, axis=-1)
            for parts in zip(*in_parallel(self._without_own, findings), strict=True)
        )
        own = _beyond(np.concatenate([found.by_memory for found in findings], axis=-1), from_tags)
        stride = -(-own.shape[-1] // _MEMORIES_TO_TUNE_ON)
        (pull, precision), others = own[:, :EFFORT, ::stride].copy(), others[..., ::stride].copy()
        centre = _unbounded(_ITEM_PRIOR)

        def loss(point: Floats) -> float:
            effects = posterior_mean(others, _bounded(point))[:EFFORT]
            misfit = stride * np.sum(effects * (precision * effects / 2 - pull))
            return float(misfit + np.sum((point - centre) ** 2) / 2)

        bounds = [(-6, 2), (-6, 2), (-2, 2)]
        best = minimize(loss, _unbounded(self.prior), bounds=bounds, options={"maxiter": 6})
        return _bounded(best.x)


def _observe(
    piece: Piece, shared: Records, quizzes: Records, effects: Records
) -> NDArray[np.float32]:
    """Walk a piece and sum up what each memory's answers say about its item."""
    log = piece.log
    outcomes = np.zeros(len(log), OUTCOME)
    outcomes["slowness"] = np.nan
    walk(
        piece.course(shared, quizzes, effects),
        piece.new_state(shared),
        Notes(outcomes),
        0,
        len(log),
    )
    return _sum_outcomes(outcomes, log.memories.of_event, effects)


@kernel
def _sum_outcomes(
    outcomes: Records, memory_of_event: NDArray[np.int32], effects: Records
) -> NDArray[np.float32]:
    evidence = np.zeros((2, 3, len(effects)), np.float32)
    for row, memory in enumerate(memory_of_event):
        outcome, assumed = outcomes[row], effects[memory]
        first = math.isnan(outcome.recall_ahead)
        channel, effect = (FIRST_SIGHT, assumed.first_sight) if first else (REPEAT, assumed.repeat)
        evidence[0, channel, memory] += outcome.score + outcome.information * effect
        evidence[1, channel, memory] += outcome.information
        if not math.isnan(outcome.slowness):
            evidence[0, EFFORT, memory] += outcome.slowness
            evidence[1, EFFORT, memory] += 1
    for channel in range(3):
        for memory in range(len(effects)):
            discount = 1 + _ITEM_QUIRK[channel, 0] * evidence[1, channel, memory]
            evidence[0, channel, memory] /= discount
            evidence[1, channel, memory] /= discount
    return evidence


def _pool_by_skill(
    piece: Piece, by_memory: NDArray[np.float32], item_weights: NDArray[np.float32]
) -> _Findings:
    tag_counts = np.diff(piece.links.slot_start)
    weights = item_weights.take(piece.log.memories.item, axis=-1) / np.maximum(tag_counts, 1)
    by_link = np.repeat(by_memory * weights, tag_counts, axis=-1)
    by_skill = _sum_by(piece.links.slots, by_link, len(piece.tag_of_skill))
    by_skill /= 1 + _TAG_QUIRK * by_skill[1]
    return _Findings(piece, by_memory, by_skill.astype(np.float32))


def _trust(uses: Sequence[NDArray[np.int32]], count: int) -> Floats:
    """How far to believe the evidence on each item or tag, given each learner's use of them.

    If only one learner has met it, that learner's own state already holds the evidence, and serving
    it too would count it twice. It is worth the chance that the next answer comes from someone else.
    """
    learners = np.zeros(count)
    for used in uses:
        np.add.at(learners, used, 1.0)
    shared = learners > 1
    return np.where(shared, 1.0, learners[shared].sum() / max(learners.sum(), 1))


def _mean_over_tags(start: NDArray[np.int64], by_link: Floats) -> Floats:
    counts = np.diff(start)
    owners = np.repeat(np.arange(len(counts)), counts)
    return np.asarray(_sum_by(owners, by_link, len(counts)) / np.maximum(counts, 1))


def _as_records(means: Floats) -> Records:
    effects = np.zeros(means.shape[-1], ITEM)
    effects["first_sight"], effects["repeat"], effects["effort"] = means
    return effects


def _unbounded(prior: Prior) -> Floats:
    return np.array([*np.log([prior.first_sight, prior.repeat]), np.arctanh(prior.correlation)])


def _bounded(point: Floats) -> Prior:
    return Prior(math.exp(point[0]), math.exp(point[1]), math.tanh(point[2]))
