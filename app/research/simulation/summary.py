"""A matrix as plain data, and as one page that needs no other file."""

from typing import Any

from app.evaluation.pages import render_page
from app.evaluation.plotting import as_svg, new_axes
from app.research.simulation.matrix import Matrix
from app.research.simulation.measure import Interval
from app.research.simulation.trials import BEST_FSRS, OURS, SCORED_DAYS, Results

TITLES = {
    "recall": "Recall's own model",
    "fsrs": "FSRS-6",
    "hlr": "Half-life regression",
    "dash": "DASH",
    "bkt": "BKT with forgetting",
}
_COLOURS = {OURS: "#0f766e", "FSRS": "#c2410c", BEST_FSRS: "#2563eb", "SM-2": "#7e22ce"}
_COLOURS |= {"3 in a row": "#c2410c", "best rule": "#2563eb", "in turn": "#7e22ce"}


def as_data(matrix: Matrix) -> dict[str, Any]:
    review, first_sight_seconds = matrix.prices
    return {
        **matrix.size._asdict(),
        "unit": matrix.unit,
        "rival": matrix.rival,
        "scored_days": SCORED_DAYS,
        "costs": review._asdict() | {"first_sight_seconds": first_sight_seconds},
        "students": {name: _row_data(row, matrix.rival) for name, row in matrix.rows.items()},
        "notes": matrix.notes,
    }


def ratio_key(rival: str) -> str:
    return "queue_over_" + rival.lower().replace(" ", "_")


def _row_data(row: dict[str, Results], rival: str) -> dict[str, Any]:
    ratio = Interval.over(row[OURS].score() / row[rival].score()) if rival in row else None
    return {
        "policies": {
            policy: {
                "known": Interval.over(results.score())._asdict(),
                "met": float(results.met.mean()),
            }
            for policy, results in row.items()
        },
        "best_fsrs_target": row[BEST_FSRS].setting if BEST_FSRS in row else None,
        ratio_key(rival): ratio and ratio._asdict(),
    }


def render_report(matrix: Matrix, source: str) -> str:
    return render_page(
        "app.research.simulation",
        "simulation.html",
        subject=source,
        titles=TITLES,
        ratio=ratio_key(matrix.rival),
        charts={name: _chart(row, matrix.unit) for name, row in matrix.rows.items()},
        **as_data(matrix),
    )


def _chart(row: dict[str, Results], unit: str) -> bytes:
    axes = new_axes("Day", f"{unit.capitalize()} known")
    for policy, colour in _COLOURS.items():
        if results := row.get(policy):
            axes.plot(results.known.mean(axis=0), color=colour, lw=1.2, label=policy)
    return as_svg(axes)
