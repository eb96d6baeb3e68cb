"""Flashcards in a terminal, scheduled by Recall. It works offline and syncs when it can.

RECALL_KEY=... python flashcards.py french.csv --user learner-1
"""

import argparse
import csv
import json
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

from recall_client import Outbox, Recall, RecallError, UnavailableError


class Flashcards:
    def __init__(self, recall: Recall, folder: Path, user: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.recall, self.user, self.outbox = recall, user, Outbox(folder / "outbox.db")
        self.saved = folder / f"{quote(user, safe='')}.json"
        self.due = json.loads(self.saved.read_text()) if self.saved.exists() else {}

    def save(self, due: dict[str, str | None]) -> None:
        self.due, draft = due, self.saved.with_suffix(".new")
        draft.write_text(json.dumps(due))
        draft.replace(self.saved)

    def to_study(self, items: list[str], new_limit: int) -> list[str]:
        due = {item: datetime.fromisoformat(at) for item in items if (at := self.due.get(item))}
        waiting = [
            item for item in sorted(due, key=due.__getitem__) if due[item] <= datetime.now(UTC)
        ]
        return waiting + [item for item in items if item not in self.due][:new_limit]

    def answer(self, item: str, right: bool, seconds: float) -> None:
        self.outbox.add(user=self.user, item=item, result=right, duration_ms=1000 * seconds)
        guess = timedelta(days=1) if right else timedelta(minutes=10)  # until the next sync
        self.save(self.due | {item: (datetime.now(UTC) + guess).isoformat()})

    def sync(self) -> str:
        try:
            sent, refused = self.recall.flush(self.outbox, self.user)
            # Answers move other cards' due times too, so all of them are fetched again.
            memories = self.recall.iter_user_memories(self.user)
            self.save({m["item"]: None if m["retired"] else m["due_at"] for m in memories})
        except UnavailableError:
            return "Offline; your answers are kept."
        except RecallError as error:
            return f"Not synced ({error}); your answers are kept."
        return f"Synced {sent} answers." + "".join(f"\nRefused: {each.errors}" for each in refused)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("deck", type=Path, help="CSV with the columns front and back")
    parser.add_argument("--user", required=True)
    parser.add_argument("--url", help="default: RECALL_URL, or http://127.0.0.1:8000")
    parser.add_argument("--store", type=Path, default=Path("flashcards"), help="a folder")
    parser.add_argument("--new", type=int, default=5, help="new cards in a sitting")
    options = parser.parse_args()
    with options.deck.open(encoding="utf-8-sig", newline="") as file:
        deck = {row["front"]: row["back"] for row in csv.DictReader(file)}
    with Recall(options.url, retries=1, timeout=5) as recall:
        cards = Flashcards(recall, options.store, options.user)
        print(cards.sync())
        items = cards.to_study(list(deck), options.new)
        print(f"{len(items)} cards to study.")
        try:
            for item in items:
                began = time.monotonic()
                right = input(f"{item}? ").strip().casefold() == deck[item].casefold()
                cards.answer(item, right, time.monotonic() - began)
                print("  Right." if right else f"  It is: {deck[item]}")
        except (EOFError, KeyboardInterrupt):
            print()
        print(cards.sync())


if __name__ == "__main__":
    main()
