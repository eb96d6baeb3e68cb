"""L-BFGS, started at each step from the scatter of the gradients (Berndt, Hall, Hall and Hausman).

For a log likelihood that scatter estimates the curvature, so some twenty passes over the data do
the work of the hundreds that SciPy's L-BFGS needs.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import Floats

_LONGEST_STEP = 1.5
_DAMPING, _RELATIVE_DAMPING = 2.0, 0.02  # as in Levenberg-Marquardt
_SMALLEST_GAIN = 0.05  # in summed log loss


class Evaluation(NamedTuple):
    loss: float
    gradient: Floats
    scatter: Floats


def summed(*objectives: Callable[[Floats], Evaluation]) -> Callable[[Floats], Evaluation]:
    def total(point: Floats) -> Evaluation:
        return Evaluation._make(map(sum, zip(*(each(point) for each in objectives), strict=True)))

    return total


@dataclass
class Descent:
    """Minimises a loss plus a Gaussian prior. It keeps what it has learnt from call to call."""

    centre: Floats
    precision: Floats
    point: Floats
    _moves: list[tuple[Floats, Floats]] = field(default_factory=list)  # of point and gradient

    def descend(self, objective: Callable[[Floats], Evaluation], passes: int) -> None:
        here, shrink = self._posterior(objective, self.point), 1.0
        if not np.isfinite(here.loss):
            raise FloatingPointError("the loss is not finite; the log holds an invalid event")
        for _ in range(passes):
            move = shrink * self._direction(here)
            there = self._posterior(objective, self.point + move)
            if not there.loss < here.loss:
                shrink *= 0.3
                continue
            if move @ (change := there.gradient - here.gradient) > 1e-9:
                self._moves.append((move, change))
            gain = here.loss - there.loss
            self.point, here, shrink = self.point + move, there, 1.0
            if gain < _SMALLEST_GAIN:
                return

    def _posterior(self, objective: Callable[[Floats], Evaluation], point: Floats) -> Evaluation:
        loss, gradient, scatter = objective(point)
        pull = self.precision * (point - self.centre)
        return Evaluation(
            loss + float(pull @ (point - self.centre)) / 2,
            gradient + pull,
            scatter + np.diag(self.precision + _DAMPING + _RELATIVE_DAMPING * np.diag(scatter)),
        )

    def _direction(self, here: Evaluation) -> Floats:
        """The two-loop recursion."""
        direction, shares = -here.gradient, []
        for move, change in reversed(self._moves):
            shares.append(move @ direction / (move @ change))
            direction = direction - shares[-1] * change
        direction = _solve(here.scatter, direction)
        for (move, change), share in zip(self._moves, reversed(shares), strict=True):
            direction = direction + move * (share - change @ direction / (move @ change))
        return direction * _LONGEST_STEP / max(float(np.abs(direction).max()), _LONGEST_STEP)


def _solve(positive_definite: Floats, target: Floats) -> Floats:
    """Gauss-Jordan elimination. LAPACK's last digits would depend on its thread count."""
    table = np.column_stack([positive_definite, target])
    for i in range(len(target)):
        pivot_row = table[i, i:] / table[i, i]
        table[:, i:] -= np.outer(table[:, i], pivot_row)
        table[i, i:] = pivot_row
    return table[:, -1]
