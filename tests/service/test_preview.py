"""A preview reads one memory, where the write that it foretells may read them all."""

import pytest

from tests.support.events import at


@pytest.mark.parametrize("item", ["studied", "unseen"])
def test_a_first_review_after_study_gives_what_its_preview_said(api, user, item):
    api.record(user=user, item="studied", quiz_type="study", timestamp=at(0))
    asked = {"user": user, "item": item, "quiz_type": "recognition"}
    [_, _, good, _] = api.read("/v1/preview", at=at(1), **asked)["answers"]
    real = api.record(grade="good", timestamp=at(1), **asked)
    assert (real["due_at"], real["strength_days"]) == (good["due_at"], good["strength_days"])
