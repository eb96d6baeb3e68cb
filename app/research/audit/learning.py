"""Is anyone learning? The two tests of the Kaggle notebook on PFA and Riiid's data."""

from functools import partial

import numpy as np
import polars as pl
from matplotlib.colors import LogNorm
from scipy.special import expit

from app.cells import counted
from app.evaluation.plotting import GUIDE, MODEL, OBSERVED, as_svg, new_axes
from app.evaluation.scores import mean_by_learners, review_losses
from app.model.kernels.compiled import Floats
from app.research.audit.evidence import Evidence, independent_units
from app.research.audit.findings import Finding, Plot, Table, cannot_tell, is_clear
from app.research.models.encounters import Encounters, item_skills
from app.research.models.factors import PFA_PER_TAG, Factors, fit_factors, passes_and_fails

_FEWEST_REPEATS = 200  # answers that follow an earlier encounter with their tag
_FEWEST_FOR_A_TAG = 100
_LEAST_GAIN = 0.15  # in the sum of the two coefficients: 10% off the odds of an error per doubling
_FEW_ITEMS = 3
_LEAST_LOSS = 0.001
_LISTED_TAGS = 10


def check_learning(evidence: Evidence) -> list[Finding]:
    met = evidence.met
    if np.count_nonzero((met.number > 0) & ~np.isnan(met.result)) < _FEWEST_REPEATS:
        why = f"Fewer than {_FEWEST_REPEATS} answers follow an earlier encounter with their tag."
        return [cannot_tell("Practice", why)]
    if np.nanvar(met.result) == 0:
        why = "Every answer has the same result, so practice cannot show."
        return [cannot_tell("Practice", why, "Check that misses are recorded.")]
    model = fit_factors(evidence.log, PFA_PER_TAG)
    return [_practice(evidence, model), _final_state(evidence, model)]


def _tag_table(evidence: Evidence, model: Factors) -> pl.DataFrame:
    """Coefficients are for the odds of an error, as in the notebook: below zero is better."""
    met, count = evidence.met, len(model.skills)
    repeats = np.bincount(met.skill, (met.number > 0) & ~np.isnan(met.result), count)
    used = np.bincount(evidence.log.events.item, minlength=len(evidence.log.catalog.ids)) > 0
    is_tag = np.array([isinstance(skill, str) for skill in model.skills])
    # An untagged item is a skill with few answers; together they count as one tag of one item.
    columns = {
        "tag": [skill if isinstance(skill, str) else None for skill in model.skills],
        "items": np.where(is_tag, used @ item_skills(evidence.log.catalog)[1], 1).astype(int),
        "answers": repeats.astype(int),
        "passes": -model.coefficients[:-1, 1],
        "fails": -model.coefficients[:-1, 2],
        "information": _information(evidence.met, count),
    }
    answers, passes, fails = pl.col("answers"), pl.col("passes"), pl.col("fails")
    return (
        pl.DataFrame(columns, schema_overrides={"tag": pl.String})
        .group_by("tag", maintain_order=True)
        .agg(
            pl.col("items").first(),
            answers.sum(),
            pl.sum("information"),
            pl.col("passes", "fails").dot(answers) / answers.sum(),
        )
        .filter(answers >= _FEWEST_FOR_A_TAG)
        .with_columns(
            pl.col("tag").fill_null("(untagged items)"),
            region=pl.when(passes > 0)
            .then(pl.lit("unlearning"))
            .when(passes + fails > -_LEAST_GAIN)
            .then(pl.lit("no learning"))
            .when((passes + fails) * pl.col("information").sqrt() < -2)
            .then(pl.lit("learning"))
            .otherwise(pl.lit("unclear")),
        )
        .drop("information")
        .sort("answers", descending=True, maintain_order=True)
    )


def _information(met: Encounters, count: int) -> Floats:
    """For each skill, roughly one over the variance of the sum of its two coefficients."""
    answered = ~np.isnan(met.result)
    practice = np.log1p(met.earlier(passes_and_fails(met))).mean(axis=1)[answered]
    skill = met.skill[answered]
    means = np.bincount(skill, practice, count) / np.bincount(skill, minlength=count).clip(min=1)
    squares = np.bincount(skill, (practice - means[skill]) ** 2, count)
    return np.asarray(np.nanvar(met.result) * squares)


def _practice(evidence: Evidence, model: Factors) -> Finding:
    name, tags = "Practice", _tag_table(evidence, model)
    if tags.is_empty():
        return cannot_tell(name, f"No tag has {_FEWEST_FOR_A_TAG} answers after a first encounter.")
    learning = tags.filter(region="learning")
    flat = tags.filter(pl.col("region").is_in(["no learning", "unlearning"]))
    if learning.is_empty() and flat.is_empty():
        return cannot_tell(name, "Practice may help, but in no tag by more than chance could give.")
    share, flat_share = (
        rows["answers"].to_numpy().sum() / tags["answers"].sum() for rows in (learning, flat)
    )
    unlearning = len(tags.filter(region="unlearning"))
    small = len(learning.filter(pl.col("items") <= _FEW_ITEMS))
    verdict = (
        f"Practice clearly reduces errors in {len(learning)} of {counted(len(tags), 'tag')}"
        f" ({share:.0%} of the answers), and makes no real gain in {len(flat)} ({flat_share:.0%})."
    )
    if is_faulty := flat_share > share:
        verdict += " There, past answers mostly show who was already strong."
    if small:
        verdict += f" In {small}, the gain may be only memory of an item or two."
    if unlearning:
        verdict += f" In {unlearning}, passes come before more errors: harder items may follow."
    advice = (
        "Use predictions to rank learners, not as proof that the app teaches. To measure"
        " teaching, ask comparable questions before and after practice. If a scheduler"
        " stretches gaps to hold recall level, look at memories' strength instead."
    )
    header = ["Largest tags with no gain", "Items", "Answers", "Passes", "Fails", "Region"]
    caption = (
        "Each tag's PFA coefficients. Near the dashed line, only the ratio of passes to fails"
        " matters, not the amount of practice. Darker tags have more items."
    )
    figures = {"share_learning": share, "tags": tags.to_dicts()}
    plot = Plot(caption, partial(_plot_coefficients, tags))
    table = Table(header, flat.head(_LISTED_TAGS).rows())
    found = Finding(name, is_faulty, verdict, advice, figures, plot, table)
    caution = "Ask new items too before claiming that learners have understood a topic."
    return found._replace(advice_if_fine=caution) if small > len(learning) / 2 else found


def _final_state(evidence: Evidence, model: Factors) -> Finding:
    """The final counts leave out the answer being predicted, or they would win on any log."""
    met, rows = evidence.met, evidence.answers["row"].to_numpy()
    own, result = passes_and_fails(met), evidence.answers["result"].to_numpy()
    final = np.add.reduceat(own, met.starts[:-1])[met.track] - own

    def losses(counts: Floats) -> Floats:
        return review_losses(expit(model.log_odds(met, counts))[rows], result)

    now, at_end = losses(met.earlier(own)), losses(final.clip(min=0))
    gain, error = mean_by_learners(now - at_end, independent_units(evidence.answers))
    is_faulty = is_clear(gain, error, _LEAST_LOSS)
    scores = f"log loss {at_end.mean():.3f} against {now.mean():.3f}"
    if is_faulty:
        verdict = (
            f"A learner's final state predicts their answers better than their state at the time"
            f" ({scores}). Knowing more about who they are matters more than how they changed."
        )
    else:
        verdict = f"The final state predicts no better than the state at the time ({scores})."
    advice = "Read a rising mastery figure as the model getting to know the learner."
    fifth = (5 * met.mean_by_row(met.number / np.diff(met.starts)[met.track])[rows]).astype(int)
    caption = "PFA's loss with the counts so far, and with the final counts less the answer itself."
    figures = {
        "current_log_loss": now.mean(),
        "final_log_loss": at_end.mean(),
        "standard_error": error,
    }
    plot = Plot(caption, partial(_plot_states, fifth, now, at_end))
    return Finding("Final against current state", is_faulty, verdict, advice, figures, plot)


def _plot_coefficients(tags: pl.DataFrame) -> bytes:
    reach = 1.15 * max(np.abs(tags["passes", "fails"].to_numpy()).max(), 0.5)
    axes = new_axes("Effect of passes on the odds of an error", "Effect of fails")
    axes.set(xlim=(-reach, reach / 2), ylim=(-reach, reach))
    axes.axvspan(0, reach, color=OBSERVED, alpha=0.12, lw=0, label="unlearning")
    axes.plot([-reach, 0], [reach, 0], "--", color=OBSERVED, lw=1, label="no learning")
    axes.plot([-reach, 0], [-reach, 0], color=MODEL, lw=1, label="equal learning")
    scale = LogNorm(1, max(tags["items"].to_numpy().max(), 10))
    points = axes.scatter(
        tags["passes"], tags["fails"], s=22, c=tags["items"], cmap="viridis_r", norm=scale
    )
    axes.figure.colorbar(points, ax=axes, label="Items in the tag", format="%d")
    axes.legend(frameon=False, loc="lower right", fontsize="small")
    return as_svg(axes)


def _plot_states(fifth: np.ndarray, now: Floats, at_end: Floats) -> bytes:
    losses = pl.DataFrame({"fifth": fifth, "now": now, "end": at_end})
    means = losses.group_by("fifth").mean().sort("fifth")
    axes = new_axes("Fifth of the learner's practice on the tag", "Log loss (lower is better)")
    axes.set_xticks(range(5), ["first", "2", "3", "4", "last"])
    axes.plot(means["fifth"], means["now"], "o-", color=MODEL, label="state at the time")
    axes.plot(means["fifth"], means["end"], "o-", color=GUIDE, label="final state")
    return as_svg(axes)
