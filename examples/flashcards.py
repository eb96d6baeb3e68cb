"""Flashcards in a terminal, scheduled by Recall. It works offline and syncs when it can.

RECALL_KEY=... python flashcards.py french.csv --user learner-1
"""

import argparse
import csv
import os
import sqlite3
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from json import dumps, loads
from pathlib import Path

import httpx

SCHEMA = """
CREATE TABLE IF NOT EXISTS outbox (event TEXT NOT NULL, refused TEXT);
CREATE TABLE IF NOT EXISTS due (user TEXT, item TEXT, due_at TEXT, PRIMARY KEY (user, item));
"""
BATCH = 1000


def now(later: timedelta = timedelta()) -> str:
    """In the form that Recall answers with, so that times compare as text."""
    return (datetime.now(UTC) + later).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Flashcards:
    def __init__(self, recall: httpx.Client, store: sqlite3.Connection, user: str) -> None:
        self.recall, self.store, self.user = recall, store, user
        store.executescript(SCHEMA)

    def answer(self, item: str, right: bool, seconds: float) -> None:
        # The id and time are fixed here, so sending the event late or twice does no harm.
        event = {
            "id": str(uuid.uuid4()),
            "user": self.user,
            "item": item,
            "timestamp": now(),
            "result": int(right),
            "duration_ms": round(1000 * seconds),
        }
        with self.store:
            self.store.execute("INSERT INTO outbox (event) VALUES (?)", [dumps(event)])
            # A rough guess, until the next sync brings Recall's own due time.
            self.set_due(item, now(timedelta(days=1) if right else timedelta(minutes=10)))

    def set_due(self, item: str, due_at: str | None) -> None:
        self.store.execute("REPLACE INTO due VALUES (?, ?, ?)", [self.user, item, due_at])

    def to_study(self, items: list[str], new_limit: int) -> list[str]:
        due = dict(self.store.execute("SELECT item, due_at FROM due WHERE user = ?", [self.user]))
        waiting = [item for item in items if due.get(item) and due[item] <= now()]
        new = [item for item in items if item not in due]
        return sorted(waiting, key=due.__getitem__) + new[:new_limit]

    def sync(self) -> str:
        try:
            sent = self.push()
            self.pull()
        except httpx.HTTPStatusError as error:
            return f"Not synced (HTTP {error.response.status_code}); your answers are kept."
        except httpx.TransportError:
            return "Offline; your answers are kept."
        return f"Synced {sent} answers."

    def push(self) -> int:
        sent, query = 0, "SELECT rowid, event FROM outbox WHERE refused IS NULL ORDER BY 1 LIMIT ?"
        while rows := self.store.execute(query, [BATCH]).fetchall():
            body = {"events": [loads(event) for _, event in rows]}
            response = self.recall.post("/v1/events/batch?partial=true", json=body)
            results = response.raise_for_status().json()["results"]
            with self.store:
                for (row, _), result in zip(rows, results, strict=True):
                    if result["status"] in ("created", "duplicate"):
                        self.store.execute("DELETE FROM outbox WHERE rowid = ?", [row])
                        sent += 1
                    else:  # set aside with its reason, so that it cannot block the rest
                        reason = dumps(result["errors"])
                        print(f"Recall refused an answer: {reason}")
                        mark = "UPDATE outbox SET refused = ? WHERE rowid = ?"
                        self.store.execute(mark, [reason, row])
        return sent

    def pull(self) -> None:
        cursor = "0"
        while cursor:
            response = self.recall.get("/v1/memories", params={"user": self.user, "cursor": cursor})
            page = response.raise_for_status().json()
            with self.store:
                for memory in page["memories"]:
                    self.set_due(memory["item"], memory["due_at"])
            cursor = page["next_cursor"]


def study(cards: Flashcards, deck: dict[str, str], new_limit: int) -> None:
    items = cards.to_study(list(deck), new_limit)
    print(f"{len(items)} cards to study.")
    for item in items:
        began = time.monotonic()
        right = input(f"{item}? ").strip().casefold() == deck[item].casefold()
        cards.answer(item, right, time.monotonic() - began)
        print("  Right." if right else f"  It is: {deck[item]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("deck", type=Path, help="CSV with the columns front and back")
    parser.add_argument("--user", required=True)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--store", type=Path, default=Path("flashcards.db"))
    parser.add_argument("--new", type=int, default=5, help="new cards in a sitting")
    options = parser.parse_args()
    with options.deck.open(encoding="utf-8-sig", newline="") as file:
        deck = {row["front"]: row["back"] for row in csv.DictReader(file)}
    headers = {"Authorization": f"Bearer {os.environ.get('RECALL_KEY', 'none')}"}
    with (
        httpx.Client(base_url=options.url, headers=headers) as recall,
        closing(sqlite3.connect(options.store)) as store,
    ):
        cards = Flashcards(recall, store, options.user)
        print(cards.sync())
        try:
            study(cards, deck, options.new)
        except (EOFError, KeyboardInterrupt):
            print()
        print(cards.sync())


if __name__ == "__main__":
    main()
