"""The scale on which study is ranked."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from app.model.log import MICROSECONDS_PER_DAY as DAY
from app.model.model import default_model
from app.schedule.policies.policy import Costs
from app.schedule.worth.grid import AXES, grid_places, interpolate
from app.schedule.worth.reading import Reviews, review_worth
from app.schedule.worth.tables import USUAL_COSTS, tables_of
from tests.schedule.test_due import Cards


def at_day(cards, day):
    return Reviews(cards.state.table.states, cards.rows, np.array([round(day * DAY)]))


def worth(cards, day, costs=USUAL_COSTS):
    return np.exp(review_worth(default_model(), at_day(cards, day), "recall", costs)[0, 0])


def test_interpolation_agrees_with_scipy():
    chance, places = np.random.default_rng(0), grid_places()
    table, inside = chance.random((len(places), 1)), chance.uniform(places[0], places[-1], (50, 4))
    axes = [np.unique(column) for column in places.T]
    plain = RegularGridInterpolator(axes, table.reshape(AXES[:, 2].astype(int)))
    assert interpolate(table, inside)[:, 0] == pytest.approx(plain(inside))


def test_a_memory_is_never_worth_more_for_dearer_minutes_or_less_for_a_higher_level():
    value = tables_of(default_model()).value_days
    assert (np.diff(value, axis=1) <= 1e-9).all()
    assert (np.diff(value.reshape(*AXES[:, 2].astype(int), -1), axis=3) > -0.5).all()


def test_a_review_is_worth_more_as_the_memory_fades_and_less_if_it_is_slow():
    cards = Cards()
    cards.answer(0, 2, 8)
    assert np.all(np.diff([worth(cards, 8 + wait) for wait in (0.01, 1, 10, 30, 100)]) > 0)
    assert worth(cards, 40, Costs(16, 32)) == pytest.approx(worth(cards, 40) / 2)


def test_the_tables_are_solved_from_the_model_that_is_given():
    model = default_model()
    faster = replace(model, parameters={**model.parameters, "weight.decay": 2.0})
    assert tables_of(faster).value_days.mean() < 0.9 * tables_of(model).value_days.mean()
