"""What the worker does with nobody watching."""

import pytest
from sqlalchemy import update

from app.evaluation import refit
from app.service.admin.verify import verify
from app.service.training import versions
from app.service.training.jobs import fit_now, run_next_fit
from app.service.training.warming import warm_users
from app.service.training.worker import queue_refit_if_due
from app.store import tables
from tests.support.events import at, classroom, review


@pytest.fixture
def api(fresh_api):
    return fresh_api


def work(service):
    """One turn of the worker. Returns the message of the fit, if one was due."""
    if not queue_refit_if_due(service):
        return None
    run_next_fit(service)
    warm_users(service)
    return versions.overview(service).fits[0].message


def aim(api, user):
    return api.read("/v1/recall", user=user, item="item-1")["quiz_type"]


def make_outdated(service):
    with service.database.write() as connection:
        connection.execute(update(tables.models).values(format=1))


def test_others_traffic_never_changes_a_learners_quiz_type(api, service):
    studied = {"user": "reader", "item": "item-1", "quiz_type": "study"}
    api.record_all([*classroom(users=2, events=30), studied])
    assert (aim(api, "user-0"), aim(api, "reader")) == ("cloze", "recall")
    api.record_all(
        [review(f"g{n % 50}", n / 1e4, 1, f"p{n // 50}", quiz_type="game") for n in range(1000)]
    )
    assert work(service) == "activated"
    assert [aim(api, user) for user in ("user-0", "reader", "p0")] == ["cloze", "recall", "game"]
    assert api.read("/v1/users/user-0")["policy"]["quiz_type"] == "cloze"

    api.change("/v1/policy", quiz_type="typed")
    warm_users(service)
    assert aim(api, "user-0") == "typed"


def test_every_due_time_follows_a_learners_own_type_in_any_batches(api, service):
    def history(user):
        study = [review(f"i{n}", n / 1e3, None, user, quiz_type="study") for n in range(3)]
        types = ["recognition"] * 10 + ["true-false"] * 45
        return study + [
            review(f"j{n % 9}", 1 + n, 1, user, quiz_type=t) for n, t in enumerate(types)
        ]

    def dues(user):
        return [(m["item"], m["due_at"]) for m in api.read("/v1/memories", user=user)["memories"]]

    for count, event in enumerate(history("singly"), 1):
        api.record(**event)
        if count in (4, 40):
            assert aim(api, "singly") == "recognition"
            assert verify(service).differing_users == []
    api.change("/v1/users/told", policy={"quiz_type": "true-false"})
    api.record_all(history("at once") + history("told"))
    assert aim(api, "singly") == "true-false"
    assert dues("singly") == dues("at once") == dues("told")


def test_erasure_brings_a_refit_and_at_last_the_defaults(api, service):
    unfitted = api.read("/v1/recall", user="stranger", item="new", at=at(0))
    for user in ("a", "b"):
        api.record_all(
            [
                review(f"{n % 50}", n / 1e4, int(n % 7 < 2), user, quiz_type="odd")
                for n in range(1000)
            ]
        )
    assert (work(service), work(service)) == ("activated", None)
    for user, events in (("a", 1000), ("b", 0)):
        api.delete(f"/v1/users/{user}")
        assert (work(service), work(service)) == ("activated", None)
        assert versions.overview(service).models[-1].events == events
    assert api.read("/v1/recall", user="stranger", item="new", at=at(0)) == unfitted | {
        "model_version": 4
    }


def test_an_upgrade_refits_an_outdated_model(api, service):
    api.record_all(classroom(users=6, events=50))
    fit_now(service, activate=True)
    make_outdated(service)
    assert (work(service), work(service)) == ("activated", None)
    listing = versions.overview(service)
    assert (listing.active_version, listing.models[-1].events) == (3, 300)


def test_an_upgrade_gives_todays_defaults_to_an_install_that_never_fitted(api, service):
    api.record_all(classroom(users=2, events=10))
    make_outdated(service)
    assert (work(service), work(service)) == ("activated", None)
    listing = versions.overview(service)
    assert (listing.active_version, listing.models[-1].scores) == (2, {})


def test_the_defaults_stand_in_if_an_upgrades_fit_is_refused(api, service, monkeypatch):
    api.record_all(classroom(users=2, events=30))
    fit_now(service, activate=True)
    make_outdated(service)
    monkeypatch.setattr(refit, "_worse", lambda *_: "it is odd")
    assert (work(service), work(service)) == ("not activated: it is odd", None)
    listing = versions.overview(service)
    assert (listing.active_version, listing.models[2].scores) == (3, {})
    assert listing.models[3].scores["objection"] == "it is odd"


def test_old_versions_are_pruned_but_for_the_active_one_and_the_one_to_go_back_to(
    api, service, monkeypatch
):
    def kept():
        return [
            model["version"] for model in api.read("/v1/models")["models"] if not model["pruned"]
        ]

    monkeypatch.setattr(versions, "VERSIONS_KEPT", 1)
    api.record_all(classroom(users=1, events=10))
    for _ in range(3):
        fit_now(service, activate=True)
    assert kept() == [3, 4]
    for _ in range(2):
        fit_now(service, activate=False)
    assert kept() == [3, 4, 6]
    assert "pruned" in api.post("/v1/models/2/activate").text
    versions.roll_back(service)
    warm_users(service)
    assert verify(service).differing_users == []
