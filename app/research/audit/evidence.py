"""The log under audit, with the served model's predictions for answers it was not fitted on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.evaluation.split import has_many_learners, history_shares, learner_ranks
from app.evaluation.suspects import answers_of, audited_part
from app.evaluation.trial import Trial, without_unused_items
from app.model.fit.fitter import fit
from app.model.kernels.compiled import Floats
from app.model.log import Log
from app.model.model import Model
from app.model.replay import predict_log
from app.research.models.encounters import Encounters


class Fold(NamedTuple):
    fitted: NDArray[np.bool_]
    scored: NDArray[np.bool_]


@dataclass(frozen=True)
class Evidence:
    trial: Trial

    @cached_property
    def log(self) -> Log:
        return audited_part(self.trial.log)

    @cached_property
    def met(self) -> Encounters:
        return Encounters.of(self.log)

    @cached_property
    def folds(self) -> list[Fold]:
        """Each half of the learners predicts the other; with few, their early events the rest."""
        if has_many_learners(self.log):
            half = learner_ranks(self.log) < 0.5
            return [Fold(half, ~half), Fold(~half, half)]
        early = history_shares(self.log) < 0.5
        return [Fold(early, ~early)]

    def training_log(self, rows: NDArray[np.bool_]) -> Log:
        return without_unused_items(self.log.take(rows))

    @cached_property
    def models(self) -> list[Model]:
        return [fit(self.training_log(fold.fitted)) for fold in self.folds]

    @cached_property
    def recall(self) -> Floats:
        """By row; NaN unless it is a review that a fold scores."""
        recall = np.full(len(self.log), np.nan)
        for model, (_, scored) in zip(self.models, self.folds, strict=True):
            recall[scored] = predict_log(model, self.log)[0][scored]
        return recall

    @cached_property
    def answers(self) -> pl.DataFrame:
        return answers_of(self.log)

    @cached_property
    def predicted(self) -> pl.DataFrame:
        """The answers that have a prediction."""
        recall = self.recall[self.answers["row"].to_numpy()]
        return self.answers.with_columns(recall=recall).filter(~np.isnan(recall))


def independent_units(rows: pl.DataFrame) -> NDArray[np.integer]:
    """What a standard error counts: learners, or the answers themselves if learners are few."""
    learner = rows["learner"].to_numpy()
    return learner if len(np.unique(learner)) >= 10 else np.arange(len(learner))
