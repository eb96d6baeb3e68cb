"""The code in the README and the guides is run as printed, and every link is followed."""

import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

import recall_client
from app.scopes import Scope
from app.service.admin.auth import create_key
from tests.conftest import lacking, shared_server

ROOT = Path(__file__).parents[1]
FRENCH = {"la mer?": "sea", "le ciel?": "cloud", "le pain?": "bread", "la lune?": "moon"}

on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


@pytest.fixture(scope="module")
def server(request, tmp_path_factory):
    """Not the one that other tests share, since the pages choose their own names."""
    with shared_server(request, tmp_path_factory.mktemp("manual")) as api:
        yield api


@pytest.fixture
def follow(server, monkeypatch, capsys, tmp_path):
    """Runs a page's Python as one program, with an app key, and gives the lines that it printed."""
    monkeypatch.setenv("RECALL_URL", str(server.base_url))
    monkeypatch.setenv("RECALL_KEY", create_key(server.service, "my-app", Scope.APP)[1])
    monkeypatch.chdir(tmp_path)

    def run(page, typed=None):
        exec("\n".join(blocks(page, "python")), {"input": lambda prompt: typed(prompt.strip())})
        return capsys.readouterr().out.splitlines()

    with ExitStack() as clients:  # a short program leaves them open
        opened = recall_client.Recall
        monkeypatch.setattr(
            recall_client, "Recall", lambda **given: clients.enter_context(opened(**given))
        )
        yield run


def answers(server, user):
    return server.read("/v1/events", user=user)["events"]


@on_sqlite
def test_the_readmes_requests_give_the_fields_that_it_shows(server, follow):
    shutil.which("curl") or lacking("install curl")
    [session] = blocks("README.md", "console")
    calls = re.findall(r"^\$ (curl .*?)\n({.*?})$", session, re.S | re.M)
    assert len(calls) == 3
    for command, shown in calls:
        command = command.replace("localhost:8000", f"127.0.0.1:{server.port}")
        auth = f"Authorization: Bearer {os.environ['RECALL_KEY']}"
        printed = subprocess.check_output(command, shell=True, env=os.environ | {"auth": auth})
        assert json.loads(printed).keys() == json.loads(shown).keys()


@on_sqlite
def test_the_readmes_loop_asks_each_card(server, follow):
    follow("README.md", FRENCH.get)
    assert [(e["item"], e["result"]) for e in answers(server, "sam")] == [
        ("la mer", 1),
        ("le ciel", 0),
    ]


@on_sqlite
def test_the_flashcard_guide_shows_new_cards_and_then_tests_them(server, follow):
    printed = follow("docs/guides/flashcards.md", FRENCH.get)
    events = answers(server, "ana")
    assert [event["quiz_type"] for event in events] == ["study"] * 4 + ["recall"] * 4
    assert [event["item"] for event in events if event["result"] == 0] == ["le ciel"]
    assert printed[-5].startswith("le ciel: ")
    assert follow("docs/guides/flashcards.md")[0].startswith("Come back at 2")


@on_sqlite
def test_the_question_bank_guide_teaches_from_where_placement_ends(server, follow):
    def only_sums(prompt):
        a, sign, b, _ = prompt.split()
        return str(int(a) + int(b)) if sign == "+" else ""

    printed = follow("docs/guides/question-bank.md", only_sums)
    taught = [
        event["item"].split()[1] for event in answers(server, "ben") if not event["placement"]
    ]
    assert taught == [*"xxxx++"]  # what multiplying builds on is checked when it fails
    statuses = [line.partition(",")[0] for line in printed[-3:]]
    assert statuses == ["add: learnt", "multiply: learning", "divide: locked"]


@on_sqlite
def test_the_class_guide_finds_who_needs_help(follow):
    *lines, link = follow("docs/guides/class.md")
    assert [re.match(r"\w+: \w+|\w+ needs help", line)[0] for line in lines] == [
        *("bo: behind", "cy: not_started", "ada: done"),
        *("bo needs help", "cy needs help"),
    ]
    assert "/dashboard/#key=" in link


@on_sqlite
def test_the_outbox_example_sends_its_event(server, follow):
    follow("docs/client.md")
    assert [event["item"] for event in answers(server, "eva")] == ["la mer"]


@on_sqlite
def test_a_reader_who_set_no_key_is_told_where_it_goes(follow, monkeypatch):
    monkeypatch.delenv("RECALL_KEY")
    with pytest.raises(recall_client.AccessError, match="set RECALL_KEY"):
        follow("docs/guides/flashcards.md")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
