"""Which items look broken? Those that strong learners miss, and those that nobody passes."""

from functools import partial

import polars as pl

from app.cells import counted
from app.evaluation.plotting import GUIDE, OBSERVED, as_svg, new_axes
from app.evaluation.suspects import FEWEST_ANSWERS, judged_items
from app.research.audit.evidence import Evidence
from app.research.audit.findings import Finding, Plot, Table, cannot_tell

_LISTED_ITEMS, _NAMED_ITEMS = 25, 10


def check_items(evidence: Evidence) -> list[Finding]:
    items = judged_items(evidence.answers)
    if items.is_empty():
        return [cannot_tell("Items", f"No item has {FEWEST_ANSWERS} answers.")]
    names = pl.Series(evidence.trial.item_names, dtype=pl.String).gather(items["item"])
    items = items.with_columns(item=names)
    broken = items.drop_nulls("fault").sort("answers", descending=True, maintain_order=True)
    broken = broken.select("item", "answers", "pass_rate", "discrimination", "fault")

    untested = evidence.answers["item"].n_unique() - len(items)
    verdict = f"Suspect: {len(broken) or 'none'} of {counted(len(items), 'item')} tested."
    if untested:
        verdict += f" There are too few answers to test {untested:,} more."
    if len(broken):
        first = broken["item", "fault"].head(_NAMED_ITEMS).rows()
        named = [f"{item} ({fault})" for item, fault in first]
        more = f", and {len(broken) - len(named):,} more" if len(broken) > len(named) else ""
        verdict += f" Look at {', '.join(named)}{more}."
    advice = (
        "Read each one for a wrong key or unclear wording, and retire it until it is fixed:"
        ' PUT /v1/items/{item} with {"retired": true}.'
    )
    caption = (
        "Discrimination is the correlation of a first answer with how the learner does on other"
        " items. Below zero, stronger learners do worse."
    )
    header = ["Item", "Answers", "Pass rate", "Discrimination", "Fault"]
    figures = {"tested": len(items), "broken": broken.to_dicts()}
    plot = Plot(caption, partial(_plot, items))
    table = Table(header, broken.head(_LISTED_ITEMS).rows())
    return [Finding("Items", len(broken) > 0, verdict, advice, figures, plot, table)]


def _plot(items: pl.DataFrame) -> bytes:
    has_discrimination = items["discrimination"].is_not_null().any()
    measure = "discrimination" if has_discrimination else "answers"
    axes = new_axes("Pass rate", measure.capitalize())
    axes.axhline(0, color=GUIDE, linewidth=1)
    sound = pl.col("fault").is_null()
    for rows, colour, label in ((sound, GUIDE, "looks sound"), (~sound, OBSERVED, "looks broken")):
        shown = items.filter(rows).drop_nulls(measure)
        if len(shown):
            axes.scatter(shown["pass_rate"], shown[measure], 14, colour, label=label)
    axes.set_xlim(-0.02, 1.02)
    axes.margins(y=0.2)
    return as_svg(axes)
