"""Are learners sent to separate parts of a tag, and can we predict those who cross over?"""

from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.stats import binom

from app.cells import counted
from app.evaluation.calibration import calibration_bins
from app.evaluation.plotting import MODEL, OBSERVED, as_svg, new_axes, unit_square
from app.evaluation.scores import mean_by_learners, review_losses, score
from app.model.kernels.compiled import Floats
from app.research.audit.evidence import Evidence, independent_units
from app.research.audit.findings import STANDARD_ERRORS, Finding, Plot, Table, cannot_tell, is_clear
from app.research.models.subtags import IN_ONE_HALF, first_meetings

_FEWEST_ITEMS = 5  # of a tag, for a learner's mix to mean something
_FEWEST_LEARNERS, _MOST_LEARNERS = 20, 500
_ONE_SIDED = 0.2  # the most that a routed learner gets from the other part
_LEAST_ROUTED = 0.25
_FEWEST_AGAINST = 50
_LEAST_EXCESS_LOSS = 0.05
_LISTED_TAGS = 10


def check_routing(evidence: Evidence) -> list[Finding]:
    parted = []
    for tag, rows in first_meetings(evidence.log):
        rows = rows.filter(pl.len().over("learner") >= _FEWEST_ITEMS)
        if rows["learner"].n_unique() >= _FEWEST_LEARNERS:
            parts = _with_parts(rows, len(evidence.log.catalog.ids))
            parted.append(parts.with_columns(tag=pl.lit(tag)))
    if not parted:
        why = f"No tag has {_FEWEST_LEARNERS} learners who each met {_FEWEST_ITEMS} of its items."
        return [cannot_tell("Routing", why, "Audit again with more learners or broader tags.")]
    meetings = pl.concat(parted)
    mixes = _mixes(meetings)
    tags = _by_tag(mixes)
    routed = tags.filter("is_sure", pl.col("routed") >= _LEAST_ROUTED).drop("is_sure")
    findings = [_routing(mixes, tags, routed)]
    if len(routed):
        findings.append(_against(evidence, meetings.join(routed, "tag", "semi")))
    return findings


def _with_parts(rows: pl.DataFrame, item_count: int) -> pl.DataFrame:
    """Each learner's items in two parts, as drawn from the other half of the learners."""
    halves = rows.filter(IN_ONE_HALF), rows.filter(~IN_ONE_HALF)
    contrasts = [_who_meets_what(half, item_count) for half in halves]
    contrasts[1] *= 1 if contrasts[0] @ contrasts[1] >= 0 else -1
    return pl.concat(
        half.with_columns(lean=contrast[half["item"].to_numpy()], half=pl.lit(n))
        .filter(pl.col("lean") != 0)
        .select("learner", "item", "half", part=pl.col("lean") > 0)
        for n, (half, contrast) in enumerate(zip(halves, contrasts[::-1], strict=True))
    )


def _who_meets_what(rows: pl.DataFrame, item_count: int) -> Floats:
    """Spectral co-clustering (Dhillon, 2001): items on the main axis of who meets them."""
    rows = rows.filter(pl.col("learner").rank("dense") <= _MOST_LEARNERS)
    items, column = np.unique(rows["item"].to_numpy(), return_inverse=True)
    learner = rows["learner"].rank("dense").to_numpy() - 1
    by_learner, by_item = np.sqrt(np.bincount(learner)), np.sqrt(np.bincount(column))
    matrix = csr_array((1 / (by_learner[learner] * by_item[column]), (learner, column)))
    trivial = np.outer(by_learner, by_learner) / len(rows)
    _, directions = np.linalg.eigh((matrix @ matrix.T).toarray() - trivial)
    contrast = np.zeros(item_count)
    contrast[items] = directions[:, -1] @ matrix
    return contrast


def _mixes(meetings: pl.DataFrame) -> pl.DataFrame:
    """For each learner and tag: being one-sided toward each part, and the chance of that."""
    mixes = (
        meetings.with_columns(usual=pl.col("part").mean().over("tag", "half"))
        .group_by("tag", "learner", maintain_order=True)
        .agg(pl.col("usual").first(), count=pl.len(), share=pl.col("part").mean())
        .filter(pl.col("count") >= _FEWEST_ITEMS)
    )
    count, share, usual = (mixes[name].to_numpy() for name in ("count", "share", "usual"))
    most = np.floor(_ONE_SIDED * count + 1e-9)
    return mixes.with_columns(
        first=(np.rint(share * count) <= most),
        first_chance=binom.cdf(most, count, usual),
        second=(np.rint((1 - share) * count) <= most),
        second_chance=binom.cdf(most, count, 1 - usual),
    )


def _by_tag(mixes: pl.DataFrame) -> pl.DataFrame:
    """Both parts must have learners of their own: a course that some leave fills only one."""
    chances = [pl.col("first_chance"), pl.col("second_chance")]
    excess = [pl.col("first") - chances[0], pl.col("second") - chances[1]]
    is_sure = [
        more.sum() > STANDARD_ERRORS * (chance * (1 - chance)).sum().sqrt()
        for more, chance in zip(excess, chances, strict=True)
    ]
    return (
        mixes.group_by("tag", maintain_order=True)
        .agg(
            learners=pl.len(),
            routed=(2 * pl.min_horizontal(more.mean() for more in excess)).clip(lower_bound=0),
            is_sure=pl.all_horizontal(is_sure),
        )
        .sort("routed", descending=True, maintain_order=True)
    )


def _routing(mixes: pl.DataFrame, tags: pl.DataFrame, routed: pl.DataFrame) -> Finding:
    verdict = (
        f"Learners are not sent to separate sets of items ({counted(len(tags), 'tag')} tested)."
    )
    if len(routed):
        verdict = (
            f"In {len(routed)} of {counted(len(tags), 'tag')} tested, some learners get one set of"
            " items and others another, far more than chance would give."
        )
        mixes = mixes.join(routed, "tag", "semi", maintain_order="left")
    advice = (
        "Do not compare difficulty across the parts, or mastery across the groups. Give a"
        " few percent of questions at random, so that the parts can be measured together."
    )
    caption = (
        f"Each of the {'routed ' * bool(len(routed))}tags is cut in two by who meets its items."
        " Peaks at both ends, above chance, mean that learners stay on one side."
    )
    figures = {"routed_tags": len(routed), "tags": tags.to_dicts()}
    plot = Plot(caption, partial(_plot_mixes, mixes)) if len(mixes) else None
    table = Table(["Tag", "Learners", "Share routed"], routed.head(_LISTED_TAGS).rows())
    return Finding("Routing", len(routed) > 0, verdict, advice, figures, plot, table)


def _against(evidence: Evidence, meetings: pl.DataFrame) -> Finding:
    name, share = "Answers against the routing", pl.col("part").mean().over("tag", "learner")
    sides = (
        meetings.filter(pl.min_horizontal(share, 1 - share) <= _ONE_SIDED)
        .with_columns(against=pl.col("part") != (share > 0.5))
        .group_by("learner", "item")
        .agg(pl.col("against").any())
    )
    answers = evidence.predicted.join(sides, ["learner", "item"], maintain_order="left")
    groups = {"with": answers.filter(against=False), "against": answers.filter(against=True)}
    if min(map(len, groups.values())) < _FEWEST_AGAINST:
        why = (
            f"Only {len(groups['against'])} answers go against the routing, so predictions for"
            " items that a learner would not normally get are untested."
        )
        return cannot_tell(name, why, "Give a few questions at random.")

    scores = {key: score(*rows["recall", "result"].to_numpy().T) for key, rows in groups.items()}
    against = groups["against"]
    recall, result = against["recall", "result"].to_numpy().T
    # Log loss beyond what the predictions themselves expect: hard questions alone do not raise it.
    excess = review_losses(recall, result) - review_losses(recall, recall)
    surprise, error = mean_by_learners(excess, independent_units(against))
    is_faulty = is_clear(surprise, error, _LEAST_EXCESS_LOSS)
    verdict = (
        f"On {len(against):,} answers against the routing, log loss is"
        f" {scores['against'].log_loss:.3f}, where the model expected"
        f" {scores['against'].log_loss - surprise:.3f}; with the routing it is"
        f" {scores['with'].log_loss:.3f}. "
    )
    verdict += (
        "The model has fitted the app's choices." if is_faulty else "The gap is no clear fault."
    )
    advice = "Do not trust predictions for items outside a learner's route."
    figures = {key: row._asdict() for key, row in scores.items()} | {"excess_log_loss": surprise}
    plot = Plot("Calibration within routed tags, with 95% intervals.", partial(_plot_sides, groups))
    return Finding(name, is_faulty, verdict, advice, figures, plot)


def _plot_mixes(mixes: pl.DataFrame) -> bytes:
    count, edges = mixes["count"].to_numpy(), np.linspace(0, 1, 11)
    draws = np.random.default_rng(0).binomial(count, mixes["usual"].to_numpy(), (20, len(count)))
    axes = new_axes("Share of a learner's items from one part", "Learners and tags")
    axes.hist(mixes["share"], edges.tolist(), color=MODEL, rwidth=0.9, label="observed")
    axes.stairs(
        np.histogram(draws / count, edges)[0] / 20, edges, color=OBSERVED, label="by chance"
    )
    return as_svg(axes)


def _plot_sides(groups: dict[str, pl.DataFrame]) -> bytes:
    axes = unit_square("Predicted recall", "Observed recall", "perfect")
    for (side, rows), colour in zip(groups.items(), (MODEL, OBSERVED), strict=True):
        bins = calibration_bins(rows["recall"].to_numpy(), rows["result"].to_numpy(), count=5)
        axes.vlines(bins.predicted, bins.low, bins.high, color=colour, linewidth=1)
        axes.plot(bins.predicted, bins.observed, "o-", color=colour, label=f"{side} the routing")
    axes.legend(frameon=False, loc="lower right")
    return as_svg(axes)
