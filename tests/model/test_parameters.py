import json
import zlib
from dataclasses import replace

import numpy as np
import pytest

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
    later = json.loads(zlib.decompress(default_model().to_bytes())) | {"format": 2}
    with pytest.raises(ValueError, match="format 2"):
        Model.from_bytes(zlib.compress(json.dumps(later).encode()))
    with pytest.raises(ValueError, match="not a stored model"):
        Model.from_bytes(b"junk")


@pytest.mark.parametrize("value", [-1.0, np.nan])
def test_a_parameter_out_of_bounds_is_refused(value):
    with pytest.raises(ValueError, match="ease_pass"):
        with_parameters(default_model(), ease_pass=value)


def test_a_known_item_keeps_the_tags_it_was_fitted_with(fitted):
    log = messy_log(0)
    retagged = replace(log, catalog=replace(log.catalog, tags=[("other",)] * len(log.catalog.ids)))
    np.testing.assert_array_equal(predict_log(fitted, retagged), predict_log(fitted, log))


def test_a_new_item_starts_from_the_mean_of_its_tags(fitted):
    tags = [("tag 1",), ("tag 2",), ("tag 2", "tag 1"), ("never fitted",), ()]
    known = messy_log(0).catalog.ids[0]
    catalog = Catalog(np.array([-1, -2, -3, -4, -5, known]), [*tags, ()])
    one, two, both, unfitted, untagged, old = fitted.items.look_up(catalog).effects["first_sight"]
    assert one != two
    assert both == pytest.approx((one + two) / 2)
    assert unfitted == untagged == 0
    assert old == fitted.items.effects["first_sight"][fitted.items.ids == known]
