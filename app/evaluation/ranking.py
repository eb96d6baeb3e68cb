"""Several models on the same test reviews, best first."""

from collections.abc import Mapping
from typing import NamedTuple

from app.evaluation.prequential import Evaluation
from app.evaluation.scores import Scores, mean_by_learners, review_losses

RANKING_TITLES = (
    "Model",
    "Log loss",
    "Behind",
    "Standard error",
    "AUC",
    "Calibration error",
    "Spaced log loss",
)


class Place(NamedTuple):
    model: str
    behind: float  # the best model, in log loss
    standard_error: float | None  # of that gap
    scores: dict[str, dict[str, Scores]]

    @property
    def cells(self) -> tuple[object, ...]:
        own, spaced = self.scores["all"]["recall"], self.scores.get("spaced")
        gap = (self.behind, self.standard_error) if self.behind else (None, None)
        spaced_loss = spaced["recall"].log_loss if spaced else None
        return self.model, own.log_loss, *gap, own.auc, own.calibration_error, spaced_loss


def rank(walks: Mapping[str, Evaluation]) -> list[Place]:
    losses = {
        name: review_losses(walk.reviews["recall"].to_numpy(), walk.reviews["result"].to_numpy())
        for name, walk in walks.items()
    }
    names = sorted(walks, key=lambda name: losses[name].mean())
    best, learner = losses[names[0]], walks[names[0]].reviews["learner"].to_numpy()
    gaps = {name: mean_by_learners(losses[name] - best, learner) for name in names}
    return [Place(name, *gaps[name], walks[name].scores()) for name in names]
