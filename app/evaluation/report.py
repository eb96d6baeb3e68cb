"""An evaluation as one page that needs no other file."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from app.evaluation.charts import calibration_chart, forgetting_chart, roc_chart
from app.evaluation.scores import SCORE_TITLES
from app.evaluation.walk import Walk


def render_report(walk: Walk, subject: str) -> str:
    pages = Environment(
        loader=PackageLoader("app.evaluation"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["image"] = lambda svg: f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return pages.get_template("report.html").render(
        subject=subject,
        scores=walk.scores(),
        score_titles=SCORE_TITLES,
        calibration=walk.calibration(),
        calibration_chart=calibration_chart(walk.reviews),
        roc_chart=roc_chart(walk.reviews),
        forgetting_chart=forgetting_chart(walk.reviews),
    )
