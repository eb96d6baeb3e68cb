"""Which reader a file needs, going by its contents."""

from pathlib import Path

from app.files import columns
from app.files.containers import container_of, read_table
from app.files.formats import anki_history, datashop, quiz_sources, quizzes, riiid, statements
from app.files.formats.anki import read_anki
from app.files.formats.gradebook import read_gradebook
from app.files.formats.long import read_long
from app.files.options import Format, Reading
from app.files.table import Chunks

_HEADERS = (*datashop.SIGNATURE, *riiid.SIGNATURE, *anki_history.SIGNATURE, *quiz_sources.HEADERS)
_LONG = ("recall", "cerego", "fsrs")
_DUOLINGO = {"item": "lexeme_id", "result": "p_recall"}


def read_layout(path: Path, reading: Reading) -> Chunks:
    options, container = reading.options, container_of(path, reading)

    def long(chunks: Chunks) -> Chunks:
        if options.questions or options.quiz:
            flag = "--quiz" if options.quiz else "--questions"
            raise reading.refusal(f"has no column for each question, so {flag} cannot apply")
        return chunks

    if container == "anki":
        return long(read_anki(path, reading))
    if options.keep_due_dates or options.labels:
        flag = "--labels" if options.labels else "--keep-due-dates"
        raise reading.refusal(f"is not an Anki collection, so {flag} cannot apply")
    if container == "jsonl" and statements.are_statements(path, reading):
        return long(statements.read_statements(path, reading))

    reading.headers = "|".join(_HEADERS)
    table = read_table(path, reading)
    reading.columns = columns.listed(table.names, 60)
    if columns.has_no_header(table, reading):
        raise reading.refusal(
            f"seems to have no header: it has {reading.columns} where the columns' names should be."
            " Add a first row that names each column, with user, item, timestamp and result"
        )

    def is_layout(layout: Format, signature: tuple[str, ...]) -> bool:
        missing = [name for name in signature if name not in table.names]
        if options.format == layout and missing:
            raise reading.refusal(f"has no column {missing[0]!r}, which {layout} logs have")
        return not missing and options.format not in ("recall", "gradebook")

    if is_layout("riiid", riiid.SIGNATURE):
        return long(riiid.read_riiid(table, path.parent, reading))
    if is_layout("datashop", datashop.SIGNATURE):
        return long(datashop.read_datashop(table, reading))
    if is_layout("anki", anki_history.SIGNATURE) and "item" not in options.columns:
        return long(anki_history.read_revlog_table(table, reading))
    is_plain = options.format in (*_LONG, "gradebook")
    if not is_plain and (quiz := quiz_sources.recognise(table, reading)):
        return quizzes.read_quiz(quiz, table, reading)

    layout = _DUOLINGO if all(columns.first_of(table.names, n) for n in _DUOLINGO.values()) else {}
    matched = columns.match_columns(table.names, reading, layout)
    is_wide = options.format == "gradebook"
    is_wide |= bool(options.questions) and "item" not in options.columns
    # A gradebook may have a total named Score, but not one named Correct.
    is_total = columns.names_marks(matched.get("result", "score"))
    is_wide |= is_total and "item" not in matched and not is_plain
    wide = read_gradebook(table, matched, reading) if is_wide else None
    return wide or long(read_long(table, matched, reading))
