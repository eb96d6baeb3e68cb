"""Runs every check, and gives the result as a page or as plain data."""

from collections.abc import Callable
from typing import NamedTuple

from app.errors import InvalidInputError
from app.evaluation.pages import render_page
from app.evaluation.trial import Trial
from app.model.log import Kind
from app.progress import Progress
from app.research.audit.evidence import Evidence
from app.research.audit.fairness import check_fairness
from app.research.audit.findings import Check, Finding
from app.research.audit.gaps import check_gaps
from app.research.audit.history import check_history
from app.research.audit.items import check_items
from app.research.audit.learning import check_learning
from app.research.audit.routing import check_routing

_CHECKS: dict[str, Callable[[Evidence], list[Finding]]] = {
    "Is anyone learning?": check_learning,
    "Is the app choosing the result?": lambda seen: [*check_routing(seen), check_gaps(seen.log)],
    "Does the fit depend on history length?": check_history,
    "Is it fair?": check_fairness,
    "Which items look broken?": check_items,
}


class Audit(NamedTuple):
    learners: int
    answers: int
    is_sample: bool
    by_learners: bool  # whether learners were held out, or else the later half of each history
    checks: list[Check]

    def as_page(self, subject: str) -> str:
        return render_page("app.research.audit", "audit.html", audit=self, subject=subject)

    def as_data(self) -> dict[str, object]:
        kept = ("name", "status", "verdict", "advice", "figures")
        checks = [
            {
                "question": check.question,
                "status": check.status,
                "findings": [{key: getattr(f, key) for key in kept} for f in check.findings],
            }
            for check in self.checks
        ]
        return self._asdict() | {"checks": checks}


def audit(trial: Trial, progress: Progress) -> Audit:
    if not (trial.log.events.kind == Kind.REVIEW).any():
        raise InvalidInputError("there are no reviews to audit")
    evidence, checks = Evidence(trial), []
    for n, (question, check) in enumerate(_CHECKS.items()):
        progress("Auditing", n / len(_CHECKS))
        checks.append(Check(question, check(evidence)))
    answers, is_sample = evidence.answers, len(evidence.log) < len(trial.log)
    by_learners = len(evidence.folds) > 1
    return Audit(answers["learner"].n_unique(), len(answers), is_sample, by_learners, checks)
