"""An evaluation as one page."""

from collections.abc import Sequence

from app.evaluation.charts import calibration_chart, forgetting_chart, roc_chart
from app.evaluation.pages import render_page
from app.evaluation.prequential import EARLY_TITLES, Evaluation
from app.evaluation.ranking import RANKING_TITLES, Place
from app.evaluation.scores import SCORE_TITLES


def render_report(walk: Evaluation, subject: str, ranking: Sequence[Place] = ()) -> str:
    return render_page(
        "app.evaluation",
        "report.html",
        subject=subject,
        ranking=ranking,
        ranking_titles=RANKING_TITLES,
        scores=walk.scores(),
        score_titles=SCORE_TITLES,
        early=walk.early(),
        early_titles=EARLY_TITLES,
        calibration=walk.calibration(),
        calibration_chart=calibration_chart(walk.reviews),
        roc_chart=roc_chart(walk.reviews),
        forgetting_chart=forgetting_chart(walk.reviews),
    )
