"""A question bank in a terminal: it finds out which times tables you know, and teaches the rest.

RECALL_KEY=... python times_tables.py --user learner-1
"""

import argparse
import time
from itertools import pairwise

from recall_client import Recall

COURSE = "times-tables"
TABLES = [2, 5, 3, 4, 6, 9, 7, 8, 12, 15]  # each requires the one before
ANSWERS = {f"{n} x {table}": (table, n * table) for table in TABLES for n in range(2, 20)}


def publish(recall: Recall) -> None:
    """Sending the same course again changes nothing."""
    recall.put_tags(
        [
            {
                "tag": f"times-{table}",
                "label": f"The {table} times table",
                "skill": True,
                "requires": [f"times-{before}"] if before else [],
            }
            for before, table in pairwise([None, *TABLES])
        ]
    )
    recall.put_items(
        [{"item": item, "tags": [COURSE, f"times-{table}"]} for item, (table, _) in ANSWERS.items()]
    )


def ask(item: str) -> dict:
    began = time.monotonic()
    right = input(f"{item} = ").strip() == str(ANSWERS[item][1])
    return {"item": item, "result": right, "duration_ms": round(1000 * (time.monotonic() - began))}


def place(recall: Recall, user: str) -> None:
    """A test that is broken off goes on from where it was."""
    while not (step := recall.get_placement(user, tag=[COURSE]))["done"]:
        recall.record_event(user, **ask(step["item"]), placement=True, feedback=False)
    print(f"You know about {step['score']['value']:.0%} of the course.")


def teach(recall: Recall, user: str) -> None:
    """Each answer decides the next question, so it asks for one at a time."""
    while entries := recall.get_queue(user, tag=[COURSE], limit=1)["items"]:
        answer = ask(item := entries[0]["item"])
        recall.record_event(user, **answer)
        print("  Right." if answer["result"] else f"  It is {ANSWERS[item][1]}.")
    print("That is all for now.")
    for skill in recall.list_user_skills(user, tag=[COURSE])["skills"]:
        print(f"{skill['label']:20} {skill['status']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--user", required=True)
    parser.add_argument("--url", help="default: RECALL_URL, or http://127.0.0.1:8000")
    options = parser.parse_args()
    with Recall(options.url) as recall:
        publish(recall)
        try:
            if COURSE not in (enrolled := recall.put_user(options.user)["enrolled_tags"]):
                print("First, a short test. Press Enter for any that you do not know.")
                place(recall, options.user)
                recall.put_user(options.user, enrolled_tags=[*enrolled, COURSE])
            teach(recall, options.user)
        except (EOFError, KeyboardInterrupt):
            print()


if __name__ == "__main__":
    main()
