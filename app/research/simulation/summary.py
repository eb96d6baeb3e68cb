"""A matrix as plain data, and as one page that needs no other file."""

from typing import Any

import numpy as np

from app.evaluation.pages import render_page
from app.evaluation.plotting import as_svg, new_axes
from app.research.simulation import exam
from app.research.simulation.matrix import Matrix, Row
from app.research.simulation.measure import Interval
from app.research.simulation.trials import Results

TITLES = {
    "recall": "Recall's own model",
    "fsrs": "FSRS-6",
    "hlr": "Half-life regression",
    "dash": "DASH",
    "bkt": "BKT with forgetting",
}
_STYLES = {
    "efficient": ("#0f766e", "o-"),
    "target": ("#2563eb", "s-"),
    "FSRS": ("#c2410c", "^-"),
    "SM-2": ("#7e22ce", "D"),
    "Leitner": ("#a16207", "P"),
    "random": ("#64748b", "X"),
    "deadline": ("#0f766e", "o-"),
    "fixed retention": ("#c2410c", "^-"),
    "cramming": ("#7e22ce", "D-"),
}


def as_data(matrix: Matrix) -> dict[str, Any]:
    size, (review, first_sight_seconds) = matrix.size, matrix.course.prices
    return {
        "items": size.items,
        "days": size.days,
        "seeds": size.seeds,
        "exam_items": exam.exam_items(size),
        "exam_days": exam.EXAM_DAYS,
        "costs": review._asdict() | {"first_sight_seconds": first_sight_seconds},
        "students": {name: _row_data(row, matrix) for name, row in matrix.rows.items()},
        "notes": matrix.notes,
    }


def _row_data(row: Row, matrix: Matrix) -> dict[str, Any]:
    return {
        "forgets": row.forgets,
        "learners": {
            profile.name: {policy: _plain(row.cell(policy, n)._asdict()) for policy in row.year}
            for n, profile in enumerate(matrix.size.profiles)
        },
        "frontiers": {policy: _points(results) for policy, results in row.year.items()},
        "exam_lead": _plain(row.exam_leads()),
        "exam_frontiers": {policy: _points(results) for policy, results in row.exam.items()},
    }


def _plain(figures: dict[str, Any]) -> dict[str, Any]:
    return {k: v._asdict() if isinstance(v, Interval) else v for k, v in figures.items()}


def _points(results: Results) -> list[dict[str, float]]:
    columns = results.settings, *(column.tolist() for column in results.mean_frontier())
    return [{"setting": s, "minutes": m, "knowledge": k} for s, m, k in zip(*columns, strict=True)]


def render_report(matrix: Matrix, source: str) -> str:
    rows = matrix.rows.items()
    return render_page(
        "app.research.simulation",
        "simulation.html",
        subject=source,
        titles=TITLES,
        year_charts={name: _chart(row.year, "Mean recall over time") for name, row in rows},
        exam_charts={n: _chart(row.exam, "Recall at the exam") for n, row in rows if row.exam},
        **as_data(matrix),
    )


def _chart(results_by_policy: dict[str, Results], y_label: str) -> bytes:
    axes = new_axes("Minutes of study (log scale)", y_label)
    for policy, results in results_by_policy.items():
        colour, style = _STYLES[policy]
        axes.plot(*results.mean_frontier(), style, color=colour, markersize=4, lw=1.2, label=policy)
    axes.set_xscale("log")
    ticks = [float(f"{tick:.2g}") for tick in np.geomspace(*axes.get_xlim(), 11)[1::2]]
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.minorticks_off()
    return as_svg(axes)
