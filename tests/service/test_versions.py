import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.errors import ConflictError
from app.evaluation import refit
from app.model.fit.fitter import fit
from app.service.admin.verify import verify
from app.service.training import fit as fitting
from app.service.training import jobs, versions
from app.service.training.jobs import fit_now, request_fit, run_next_fit
from app.service.training.warming import warm_users
from app.service.training.worker import queue_refit_if_due
from app.store.training import fits
from tests.conftest import open_service
from tests.support.events import at, classroom, review


@pytest.fixture
def api(fresh_api):
    fresh_api.record_all(classroom())
    return fresh_api


def answer(api, user="user-0", item="item-1"):
    return api.read("/v1/recall", user=user, item=item, at=at(99))


def test_a_fit_is_scored_and_answers_everyone_at_once(api, service):
    assert (answer(api)["model_version"], warm_users(service)) == (1, 12)
    assert api.post("/v1/models").status_code == 202
    assert run_next_fit(service)
    listing = api.read("/v1/models")
    assert (listing["active_version"], listing["users_waiting"]) == (2, 12)
    scores = listing["models"][1]["scores"]
    assert scores["held_out"]["log_loss"] < scores["held_out"]["active_log_loss"]
    assert scores["due_shift"]["ratio_p10"] < scores["due_shift"]["ratio_p90"]
    assert (answer(api)["model_version"], answer(api, "newcomer")["model_version"]) == (2, 2)
    assert warm_users(service) == 12
    assert (answer(api)["model_version"], answer(api)["quiz_type"]) == (2, "cloze")


def test_a_rollback_restores_the_answers_and_holds_until_released(api, service):
    before = answer(api)
    fit_now(service, activate=True)
    warm_users(service)
    assert answer(api)["recall"] != before["recall"]
    assert api.post("/v1/models/1/activate").json()["rollback_holds"]
    assert "a rollback held" in fit_now(service, activate=True).message
    warm_users(service)
    assert answer(api) == before
    assert not api.delete("/v1/models/hold").json()["rollback_holds"]
    assert fit_now(service, activate=True).message == "activated"
    assert api.post("/v1/models/99999999999999999999/activate").status_code == 404


def test_a_clearly_worse_model_is_stored_but_not_activated(api, service, monkeypatch):
    def fit_backwards(log, progress, **_):
        events = log.events._replace(result=1 - log.events.result)
        return fit(type(log)(events, log.catalog, log.quiz_types, log.learner_count))

    monkeypatch.setattr(refit, "fit", fit_backwards)
    assert "clearly worse" in fit_now(service, activate=True).message
    listing = versions.overview(service)
    assert (listing.active_version, len(listing.models)) == (1, 2)


def test_the_contest_uses_only_events_that_the_active_model_never_saw(api, service):
    fit_now(service, activate=True)
    api.record_all(
        [review("item-1", 90 + n, n % 2, f"user-{u}") for u in range(12) for n in range(3)]
    )
    fit_now(service, activate=False)
    assert versions.overview(service).models[2].scores["held_out"]["reviews"] == 36


def test_changed_tags_reach_predictions_at_once(api, service):
    api.change("/v1/items/unused", tags=["topic-0"])
    api.change("/v1/items/twin", tags=["topic-1"])
    assert answer(api, item="unused")["recall"] != answer(api, item="twin")["recall"]
    api.change("/v1/items/unused", tags=["topic-1"])
    api.change("/v1/items/item-1", tags=["topic-2"])
    assert answer(api, item="unused")["recall"] == answer(api, item="twin")["recall"]
    assert verify(service).differing_users == []
    fit_now(service, activate=True)
    warm_users(service)
    assert answer(api, item="unused")["recall"] == answer(api, item="twin")["recall"]


def test_a_service_policy_holds_at_once_but_a_users_own_beats_it(api, service):
    def due_times(user):
        return [memory["due_at"] for memory in api.read("/v1/memories", user=user)["memories"]]

    api.change("/v1/users/user-1", policy={"target_recall": 0.9})
    before = due_times("user-0"), due_times("user-1")
    assert api.put("/v1/policy", json={"target_recall": 0.6}).status_code == 202
    assert due_times("user-0") != before[0]
    assert due_times("user-1") == before[1]


def test_there_is_nothing_to_fit_in_an_empty_store(service):
    with pytest.raises(ConflictError, match="no events"):
        fit_now(service, activate=True)


def test_a_refit_is_queued_once_when_enough_events_have_come(api, service):
    assert not queue_refit_if_due(service)
    api.record_all(classroom(users=1, first_user=12))
    assert [queue_refit_if_due(service), queue_refit_if_due(service)] == [True, False]
    run_next_fit(service)
    api.record_all(
        classroom(users=12, first_user=13) + classroom(users=1, events=79, first_user=25)
    )
    assert not queue_refit_if_due(service)  # not yet doubled, and the last fit is recent
    api.record(**review())
    assert queue_refit_if_due(service)


def test_two_workers_never_run_one_fit(api, service, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE_SECONDS", 1.0)
    request_fit(service, activate=True)
    fit_for_real, runs = fitting.fit_new_model, []

    def outlast_the_lease(*arguments):
        runs.append(time.sleep(2))
        return fit_for_real(*arguments)

    def keep_asking(_):
        while versions.overview(service).fits[0].state != "done":
            run_next_fit(service)
            time.sleep(0.05)

    monkeypatch.setattr(fitting, "fit_new_model", outlast_the_lease)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(keep_asking, range(2)))
    assert len(runs) == 1


def test_a_worker_that_lost_its_claim_stores_nothing(api, service):
    queued = request_fit(service, activate=True)

    def take_over(stage, share):
        with service.writing_shared() as connection:
            fits.change_fit(connection, queued._replace(attempts=1), attempts=2)

    run_next_fit(service, take_over)
    assert len(versions.overview(service).models) == 1


def test_automatic_activation_can_be_switched_off(api, database_url, tmp_path):
    settings = {"RECALL_AUTO_ACTIVATE": "false", "RECALL_REFIT_EVENTS": 100}
    with open_service(database_url, tmp_path, **settings) as cautious:
        assert queue_refit_if_due(cautious)
        run_next_fit(cautious)
    listing = api.read("/v1/models")
    assert (len(listing["models"]), listing["active_version"]) == (2, 1)
