"""Files that do not name their quiz: two quizzes must not become one, nor one become two."""

from collections import defaultdict

import polars as pl

from app.files.columns import listed
from app.files.options import Reading, UnnamedQuiz
from app.service.core import Service
from app.store.log.answers import answered_items, answers_between


def with_settled_quiz(
    service: Service, rows: pl.DataFrame, quiz: UnnamedQuiz, reading: Reading
) -> pl.DataFrame:
    """A whole file's events. A stored quiz is the same one if it has some of the same attempts."""
    if rows.is_empty():
        return rows
    marks = defaultdict(set)
    for user, item, time_us, result in rows.select("user", "item", "time_us", "result").rows():
        marks[user, time_us, item.removeprefix(quiz.prefix)].add(result)
    times = rows["time_us"].sort()
    with service.database.read() as connection:
        stored = answers_between(connection, rows["user"].unique(), times[0], times[-1])
        taken = answered_items(connection, quiz.items)

    agrees: dict[str, bool] = {}  # by the prefix under which attempts are stored
    for user, item, time_us, result in stored:
        # A gradebook's dates are too coarse to tell a quiz by, so it is sought only as named.
        cuts = [n + 1 for n, letter in enumerate(item) if letter == "/"] if quiz.prefix else [0]
        for cut in cuts:
            if results := marks.get((user, time_us, item[cut:])):
                agrees[item[:cut]] = agrees.get(item[:cut], True) and result in results

    if quiz.prefix in agrees:
        prefix = quiz.prefix
    elif agrees:
        prefix = max(agrees, key=agrees.__getitem__)
        if not agrees[prefix]:
            raise reading.refusal(
                f"has attempts at the same times as the stored quiz {prefix[:-1]!r}, with other"
                f" marks. If it is that quiz regraded, give --quiz {prefix[:-1]!r} --replace;"
                " if it is another, give --quiz with a name of its own"
            )
    elif taken:
        raise reading.refusal(
            f"does not name its quiz, and another file's answers are stored under"
            f" {listed(taken, 3)}. If this is another quiz, give --quiz NAME; if the questions"
            " are the same, give --same-quiz"
        )
    else:
        prefix = quiz.prefix
    if prefix:
        reading.note(f"The quiz is named {prefix[:-1]!r}.")
    return rows.with_columns(item=prefix + pl.col("item").str.strip_prefix(quiz.prefix))
