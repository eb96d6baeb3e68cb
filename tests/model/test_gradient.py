import numpy as np
import pytest

from app.model.fit.item_effects import ItemEffects
from app.model.fit.objective import Objective, Space
from app.model.fit.optimise import Descent, Evaluation
from app.model.model import Model, default_model
from app.model.params import RANGES
from app.model.replay import predict_log
from tests.model.histories import messy_log


def checked_gradient(seed):
    log = messy_log(seed)
    space, items = Space(default_model(), log.quiz_types, [0, 1]), ItemEffects(log)
    point = space.centre + np.random.default_rng(seed).normal(0, 0.25, len(space.centre))
    items.refresh(*space.records(point))
    # The loss has kinks and small steps, which a larger nudge would now and then cross.
    objective, nudges = Objective(space, items), 1e-7 * np.eye(len(point))

    slopes = [(objective(point + n).loss - objective(point - n).loss) / 2e-7 for n in nudges]
    gradient = objective(point).gradient
    np.testing.assert_allclose(gradient, slopes, rtol=1e-4, atol=1e-5)
    return gradient


def test_the_reverse_pass_agrees_with_finite_differences_in_every_parameter():
    gradients = [checked_gradient(seed) for seed in range(3)]
    assert np.any(gradients, axis=0)[: len(RANGES)].all()


def test_the_fit_scores_what_is_served_except_where_a_guarantee_steps_in():
    log = messy_log(0, size=1500, learners=30, items=60)
    space, items = Space(default_model(), log.quiz_types, [0, 1]), ItemEffects(log)
    expected = np.concatenate(
        [p.predictions(*space.records(space.centre), items.left_out(p)) for p in items.pieces]
    )["recall"][tested := log.events.tested()]
    served = predict_log(Model(*space.named(space.centre)), log)[0][tested]
    in_sitting = (np.diff(log.events.time_us, prepend=0) < 10**8)[tested]
    assert np.quantile(np.abs(served - expected)[in_sitting], 0.8) < 1e-3

    result = log.events.result[tested]
    loss = -np.sum(result * np.log(expected) + (1 - result) * np.log(1 - expected))
    assert Objective(space, items)(space.centre).loss == pytest.approx(loss)


def test_descent_finds_a_known_optimum_from_a_poor_guess_at_the_curvature():
    curvature, best = np.array([[900.0, 300], [300, 400]]), np.array([2.0, -3])

    def bowl(point):
        gradient = curvature @ (point - best)
        return Evaluation((point - best) @ gradient / 2, gradient, 100 * np.eye(2))

    descent = Descent(centre=np.zeros(2), precision=np.full(2, 50.0), point=np.zeros(2))
    descent.descend(bowl, passes=20)
    expected = np.linalg.solve(curvature + 50 * np.eye(2), curvature @ best)
    np.testing.assert_allclose(descent.point, expected, atol=0.01)
