"""Does the fit depend on history length? A model of the right kind gives the same answers from
short histories as from long ones (Doroudi and Brunskill, 2017)."""

from functools import partial

import numpy as np
import polars as pl

from app.evaluation.plotting import GUIDE, MODEL, OBSERVED, as_svg, new_axes
from app.evaluation.scores import mean_by_learners, review_losses
from app.evaluation.split import history_shares
from app.model.fit.fitter import fit
from app.model.log import Kind, Log
from app.model.model import Model
from app.model.replay import predict_log
from app.research.audit.evidence import Evidence, independent_units
from app.research.audit.findings import Finding, Plot, Table, cannot_tell, is_clear
from app.research.models.bkt_em import BOUNDS, Chances, shared_chances
from app.research.models.encounters import Encounters

_SHORT_SHARE = 0.25
_FEWEST_ANSWERS = 200  # in the short histories
_LEAST_SHIFT = 0.05  # in mean predicted recall
_LEAST_MOVE = 0.15  # in a guess, slip, learning or starting chance
_GROUPS = 8
_LISTED_PARAMETERS = 5


def check_history(evidence: Evidence) -> list[Finding]:
    log, (fitted, scored) = evidence.log, evidence.folds[0]
    shares = history_shares(log)
    short_rows = fitted & (shares < _SHORT_SHARE * shares[fitted].max(initial=0))
    if np.count_nonzero(log.events.kind[short_rows] == Kind.REVIEW) < _FEWEST_ANSWERS:
        why = f"The first quarters of the histories hold fewer than {_FEWEST_ANSWERS} answers."
        return [cannot_tell("Predictions", why)]

    short_log, long_log = evidence.training_log(short_rows), evidence.training_log(fitted)
    short, long = fit(short_log), evidence.models[0]
    answers = evidence.predicted.filter(scored[evidence.predicted["row"].to_numpy()])
    if len(answers) < _FEWEST_ANSWERS:
        return [cannot_tell("Predictions", "Too few answers are left to compare on.")]
    rows = answers["row"].to_numpy()
    answers = answers.with_columns(
        short=predict_log(short, log)[0][rows], quarter=1 + (4 * shares[rows]).astype(int)
    )
    return [_predictions(answers), _parameters(short_log, long_log, short, long)]


def _predictions(answers: pl.DataFrame) -> Finding:
    shifts = {
        quarter: mean_by_learners(
            (rows["short"] - rows["recall"]).to_numpy(), independent_units(rows)
        )
        for (quarter,), rows in answers.sort("quarter").group_by("quarter", maintain_order=True)
    }
    quarter = max(shifts, key=lambda key: abs(shifts[key][0]))
    shift, error = shifts[quarter]
    result = answers["result"].to_numpy()
    short, long = (
        review_losses(answers[key].to_numpy(), result).mean() for key in ("short", "recall")
    )
    is_faulty = is_clear(abs(shift), error, _LEAST_SHIFT)
    verdict = (
        "Fitted on only the first quarter of each history, the model strays furthest from the full"
        f" fit in quarter {quarter}, by {100 * shift:+.1f} points of recall on average."
        f" Log loss is {short:.3f} against {long:.3f}."
    )
    advice = (
        "Do not trust predictions for learners whose histories are longer than those fitted on."
        " Fit again as histories grow."
    )
    caption = "Answers that neither fit has seen. Less data alone adds noise, but no steady gap."
    figures = {"largest_shift": shift, "short_log_loss": short, "long_log_loss": long}
    plot = Plot(caption, partial(_plot_predictions, answers))
    return Finding("Predictions", is_faulty, verdict, advice, figures, plot)


def _parameters(short_log: Log, long_log: Log, short: Model, long: Model) -> Finding:
    """Ours trade off against each other, so the verdict rests on BKT's, which have meanings."""
    (on_short, short_errors), (on_long, long_errors) = map(_traced, (short_log, long_log))
    chances = {name: (on_short[name], on_long[name]) for name in on_short}
    moves = {name: abs(on_long[name] - on_short[name]) for name in chances}
    errors = {name: float(np.hypot(short_errors[name], long_errors[name])) for name in chances}
    moved = [name for name in chances if is_clear(moves[name], errors[name], _LEAST_MOVE)]
    name = max(moved or chances, key=moves.__getitem__)
    before, after = chances[name]
    verdict = (
        f"Of knowledge tracing's four chances, “{name}” moves most: from {before:.2f} on short"
        f" histories to {after:.2f} on long ones, give or take {errors[name]:.2f}."
    )
    advice = "Use fits for prediction, but do not read their parameters as facts about learners."
    ours = [(key, value, long.parameters[key]) for key, value in short.parameters.items()]
    ours.sort(key=lambda row: -abs(row[1] - row[2]) / (1 + abs(row[2])))
    figures = {"bkt": chances, "recall": {key: pair for key, *pair in ours}}
    plot = Plot("BKT fitted to each, with all tags together.", partial(_plot_chances, chances))
    table = Table(["Our parameters that move most", "Short", "Long"], ours[:_LISTED_PARAMETERS])
    return Finding("Parameters", bool(moved), verdict, advice, figures, plot, table)


def _traced(log: Log) -> tuple[dict[str, float], dict[str, float]]:
    """BKT's chances, and their standard errors from leaving out groups of tracks (a jackknife)."""
    met, group = Encounters.of(log), np.zeros(len(log), int)
    group[met.row] = met.track % _GROUPS
    parts = [met, *(Encounters.of(log.take(group != n)) for n in range(_GROUPS))]
    whole, *rest = (shared_chances(part, BOUNDS._replace(forget=0)) for part in parts)
    errors = Chances(*np.sqrt((_GROUPS - 1) * np.var(rest, axis=0)))
    return {k: v for k, v in whole._asdict().items() if k != "forget"}, errors._asdict()


def _plot_predictions(answers: pl.DataFrame) -> bytes:
    means = answers.group_by("quarter").agg(pl.mean("short", "recall", "result")).sort("quarter")
    axes = new_axes("Quarter of the learner's history", "Mean recall")
    axes.plot(means["quarter"], means["short"], "s--", color=GUIDE, label="fitted on short")
    axes.plot(means["quarter"], means["recall"], ".-", color=MODEL, label="fitted on long")
    axes.plot(means["quarter"], means["result"], "o", color=OBSERVED, label="observed")
    axes.set(ylim=(0, 1.02), xticks=means["quarter"].to_list())
    return as_svg(axes)


def _plot_chances(chances: dict[str, tuple[float, float]]) -> bytes:
    axes, places = new_axes("", "Chance"), np.arange(len(chances))
    short, long = zip(*chances.values(), strict=True)
    axes.bar(places - 0.2, short, 0.38, color=GUIDE, label="fitted on short")
    axes.bar(places + 0.2, long, 0.38, color=MODEL, label="fitted on long")
    axes.set_xticks(places, list(chances))
    axes.set_ylim(0, 1)
    return as_svg(axes)
