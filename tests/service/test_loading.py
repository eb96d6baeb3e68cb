"""What a process keeps of learners and of the log stays bounded, and true to the store."""

import gc

import numpy as np

from app.model.log import Events
from app.schedule.memories.memory_table import MemoryTable
from app.service.assignments.completion import completions
from app.service.state.columns import to_log
from app.service.training.trials import stored_trial
from app.store.users.assignments import completions_of
from tests.support.events import review
from tests.support.running import serving


def rows_in_memory():
    gc.collect()
    return sum(len(each) for each in gc.get_objects() if type(each) is MemoryTable)


def test_a_large_course_is_not_kept_for_each_small_learner(service):
    users, before = [f"user-{n}" for n in range(30)], rows_in_memory()
    with serving(service) as api:
        api.change("/v1/items", items=[{"item": f"i{n}", "tags": ["course"]} for n in range(500)])
        api.record_all([review("i0", user=user) for user in users])
        for user in users:
            assert api.read("/v1/readiness", user=user, tag="course")["item_count"] == 500
        assert rows_in_memory() - before == len(users)


def test_an_item_that_goes_while_the_log_is_read_is_not_taken_for_another():
    events = Events.of(item=np.array([1, 2, 3, 4]), time_us=np.arange(4))
    log = to_log(events, {1: ("one",), 3: ("three",)}, ["recall"], 1, frozenset())
    assert log.catalog.ids[log.events.item].tolist() == [1, 2, 3, 4]
    assert [log.catalog.tags[n] for n in log.events.item] == [("one",), (), ("three",), ()]


def test_an_evaluation_outlasts_an_erasure_during_its_read(fresh_api, service):
    def erase_once_read(_, share):
        if share == 1 and calls.pop():
            fresh_api.delete("/v1/users/leaver")

    calls = [True, False]  # a group is announced before it is read, and the end after it
    fresh_api.record_all([review("shared"), review("private", user="leaver")])
    trial = stored_trial(service, erase_once_read)
    assert len(trial.item_names) == len(trial.log.catalog.ids) == 2
    assert "private" not in trial.item_names


def test_an_erased_users_completion_does_not_pass_to_a_namesake(fresh_api, service):
    fresh_api.change("/v1/users/u", cohorts=["7b"])
    fresh_api.change("/v1/items/a", tags=["sums"])
    fresh_api.record_all([review("a", day) for day in range(3)])
    fresh_api.change("/v1/cohorts/7b/assignments/a", tags=["sums"], due_at="2100-01-01T00:00:00Z")
    erased = service.learners.one("u")
    fresh_api.delete("/v1/users/u")
    fresh_api.change("/v1/users/u", cohorts=["7b"])
    completions(service, [erased], erased.assignments)
    with service.database.read() as connection:
        assert completions_of(connection, ["u"]) == {}
