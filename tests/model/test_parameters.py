import json
import zlib
from dataclasses import replace

import numpy as np
import pytest

from app.model.items import tag_key
from app.model.log import Catalog
from app.model.model import Model, default_model
from app.model.replay import predict_log
from tests.model.histories import messy_log, with_parameters


def test_a_stored_model_reads_back_exactly(fitted):
    read, log = Model.from_bytes(fitted.to_bytes()), messy_log(0)
    assert read.to_bytes() == fitted.to_bytes()
    assert read.quiz_type == fitted.quiz_type
    np.testing.assert_array_equal(predict_log(read, log), predict_log(fitted, log))


def test_other_data_is_refused():
    later = json.loads(zlib.decompress(default_model().to_bytes())) | {"format": 99}
    with pytest.raises(ValueError, match="format 99"):
        Model.from_bytes(zlib.compress(json.dumps(later).encode()))
    with pytest.raises(ValueError, match="not a stored model"):
        Model.from_bytes(b"junk")


@pytest.mark.parametrize("value", [-1.0, np.nan])
def test_a_parameter_out_of_bounds_is_refused(value):
    with pytest.raises(ValueError, match="ease_pass"):
        with_parameters(default_model(), ease_pass=value)


def test_a_known_item_keeps_its_effects_and_practises_its_present_tags(fitted):
    catalog = messy_log(0).catalog
    retagged = fitted.items.look_up(replace(catalog, tags=[("other",)] * len(catalog.ids)))
    np.testing.assert_array_equal(retagged.effects, fitted.items.look_up(catalog).effects)
    assert set(retagged.tag_keys) == {tag_key("other")}


def test_a_new_item_starts_from_the_mean_of_its_tags(fitted):
    tags = [("tag 1",), ("tag 2",), ("tag 2", "tag 1"), ("never fitted",), ()]
    known = messy_log(0).catalog.ids[0]
    catalog = Catalog(np.array([-1, -2, -3, -4, -5, known]), [*tags, ()])
    one, two, both, unfitted, untagged, old = fitted.items.look_up(catalog).effects["first_sight"]
    assert one != two
    assert both == pytest.approx((one + two) / 2)
    assert unfitted == untagged == 0
    assert old == fitted.items.effects["first_sight"][fitted.items.ids == known]


def edited(model, edit):
    data = json.loads(zlib.decompress(model.to_bytes()))
    edit(data)
    return Model.from_bytes(zlib.compress(json.dumps(data).encode()))


def test_a_term_that_a_stored_model_lacks_is_switched_off(fitted):
    names = [f"{part}.effort" for part in ("weight", "spread", "drift")]

    def without_effort(data):
        position = list(data["items"]["effects"]).index("effort")
        del data["items"]["effects"]["effort"]
        for row in data["items"]["tag_effects"].values():
            del row[position]
        for name in names:
            del data["parameters"][name]

    read, log = edited(fitted, without_effort), messy_log(0)
    expected = with_parameters(fitted, **dict.fromkeys(names, 0.0))
    np.testing.assert_allclose(predict_log(read, log), predict_log(expected, log), atol=1e-12)
    assert read.items.tag_effects["tag 1"][-1] == fitted.items.tag_effects["tag 1"][-1]


def test_other_parameters_are_matched_by_name_and_kept_within_bounds(fitted):
    def from_another_release(data):
        del data["parameters"]["growth"]
        data["parameters"] |= {"long_gone": 3.0, "ease_pass": -5.0}
        data["quizzes"]["recognition"]["long_gone"] = 1.0

    changed = {"growth": default_model().parameters["growth"], "ease_pass": 0.0}
    assert edited(fitted, from_another_release).parameters == fitted.parameters | changed


def as_format_2(data):
    """The defaults' curve, with part of both intercepts in one level."""
    stored, data["format"] = data["parameters"], 2
    for name in ("late_decay", "far_decay"):
        stored[name] = stored.pop(f"weight.{name}")
    stored["weight.first_sight"] += stored.pop("weight.tag_strength") / 2 - 0.5
    stored["weight.seen"] -= 0.5
    stored |= {"weight.level": 0.5, "weight.form": 0.7, "spread.seen": 0.1, "spread.level": 0.8}
    for name in ("weight.age", "weight.same_day", "transfer", "tag_variance"):
        del stored[name]


def as_format_1(data):
    as_format_2(data)
    stored, data["format"] = data["parameters"], 1
    for name in ("late_decay", "log_late_stabilities", "slow_span", "far_decay", "log_far_days"):
        del stored[name]
    stored |= {"form_start": 0.5, "weight.level": 0.5 - 0.5 * stored["weight.form"]}
    data["quizzes"] = {"recognition": {"guessing_floor": 0.25, "quality": np.log(0.75)}}


@pytest.mark.parametrize(("edit", "late_decay"), [(as_format_1, 0.4), (as_format_2, 0.35)])
def test_an_earlier_format_keeps_what_its_level_and_quiz_types_meant(edit, late_decay):
    read, shipped = edited(default_model(), edit), default_model()
    changed = {"weight.late_decay": late_decay, "weight.age": 0, "weight.same_day": 0}
    assert read.parameters == pytest.approx(shipped.parameters | changed)
    assert read.quizzes["recognition"] == pytest.approx(shipped.quizzes["recognition"])
    assert read.quizzes.keys() == shipped.quizzes.keys()
