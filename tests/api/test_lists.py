import random

from app.service.training.jobs import fit_now
from tests.support.events import review


def listed(api, kind, **query):
    page = api.read(f"/v1/{kind}s", **query)
    return [entry[kind] for entry in page[f"{kind}s"]], page["total"]


def test_lists_are_filtered_and_counted(fresh_api):
    api = fresh_api
    api.record_all([review("a", tags=["x", "y"]), review("b", tags=["x"]), review("c", user="v")])
    api.change("/v1/items/b", label="Bee", retired=True)
    api.change("/v1/users/v", cohorts=["7a", "7b"])
    api.change("/v1/users/w", cohorts=["7b"])
    assert api.read("/v1/tags")["tags"] == [{"tag": "x", "items": 2}, {"tag": "y", "items": 1}]
    assert api.read("/v1/cohorts", offset=1) == {
        "cohorts": [{"cohort": "7b", "users": 2}],
        "total": 2,
    }
    assert listed(api, "user", cohort="7b", limit=1) == (["v"], 2)
    assert listed(api, "user", offset=9) == ([], 3)
    assert listed(api, "item", tag="x", retired=False) == (["a"], 1)
    assert listed(api, "item", limit=1)[1] == 3
    [found] = api.read("/v1/items", search="bEE")["items"]
    assert (found["item"], found["label"], found["retired"]) == ("b", "Bee", True)


def test_search_ignores_case_accents_and_spacing_and_takes_all_else_as_text(fresh_api):
    typed = {
        "Émilie": "émilie",
        "Zoe\u0308": "ZOË ",
        "ИВАН": " иван",
        "Οδυσσεύς": "ΕΎΣ",
        "İpek": "ipek",
        "José": "jose",
        "Rene\u0301e": "renee",
        "Noel": "noël",
        "Søren Łuk": "soren  luk",
        "O\u2019Brien": "o'brien",
        "D'Arcy": "d\u2019arcy",
        "Ann\u00a0 Lee\u2013Wu": "ann lee-wu",
        "김민준": "민준",
        "a[1]*?": "[1]*?",
        "b\\d.^$": "\\D.^$",
        "50%_ (x": "%_ (",
    }
    fresh_api.record_all([review(name, user=name, tags=[name]) for name in typed])
    for name, search in typed.items():
        for kind in ("user", "item", "tag"):
            assert listed(fresh_api, kind, search=search) == ([name], 1)


def test_a_fit_lists_the_items_that_look_broken(fresh_api, service):
    chance = random.Random(0)
    events = [
        review(f"q{n}", n / 100, int((chance.random() < (user + 1) / 61) != (n == 3)), f"u{user}")
        for user in range(60)
        for n in range(12)
    ]
    fresh_api.record_all(events)
    assert listed(fresh_api, "item", suspect=True) == ([], 0)
    fit_now(service, activate=False)
    [item] = fresh_api.read("/v1/items", suspect=True)["items"]
    assert (item["item"], item["suspect"]["fault"]) == ("q3", "stronger learners do worse")
    assert fresh_api.read("/v1/items/q3")["suspect"] == item["suspect"]
    assert listed(fresh_api, "item", suspect=False)[1] == 11
