"""Which reader a file needs, going by its contents."""

from collections.abc import Callable, Sequence
from pathlib import Path

from app.files import columns
from app.files.containers import container_of, read_table
from app.files.formats import anki_history, datashop, quiz_sources, quizzes, riiid, statements
from app.files.formats.anki import read_anki
from app.files.formats.gradebook import read_gradebook
from app.files.formats.long import read_long
from app.files.options import Format, Reading
from app.files.table import Chunks, Table

_HEADERS = (*datashop.SIGNATURE, *riiid.SIGNATURE, *anki_history.SIGNATURE, *quiz_sources.HEADERS)
_LONG = (Format.RECALL, Format.CEREGO, Format.FSRS)


def read_layout(path: Path, reading: Reading, progress: Callable[[float], None]) -> Chunks:
    options, container = reading.options, container_of(path, reading)
    if container is Format.ANKI:
        _refuse_quiz_flags(reading)
        return read_anki(path, reading)
    if options.keep_due_dates or options.labels:
        flag = "--labels" if options.labels else "--keep-due-dates"
        raise reading.refusal(f"is not an Anki collection, so {flag} cannot apply")
    if container is Format.JSONL and statements.are_statements(path, reading):
        _refuse_quiz_flags(reading)
        return statements.read_statements(path, reading, progress)

    def count_known(cells: Sequence[str]) -> int:
        questions = sum(bool(quiz_sources.MOODLE_QUESTION.fullmatch(cell)) for cell in cells)
        return columns.count_known(cells, also=(*options.columns.values(), *_HEADERS)) + questions

    table = read_table(path, reading, count_known, progress)

    def is_layout(layout: Format, signature: tuple[str, ...]) -> bool:
        missing = [name for name in signature if name not in table.names]
        if options.format is layout and missing:
            raise reading.refusal(f"has no column {missing[0]!r}, which {layout} logs have")
        return not missing and options.format not in (Format.RECALL, Format.GRADEBOOK)

    if is_layout(Format.RIIID, riiid.SIGNATURE):
        chunks = riiid.read_riiid(table, path.parent, reading)
    elif is_layout(Format.DATASHOP, datashop.SIGNATURE):
        chunks = datashop.read_datashop(table, reading)
    elif is_layout(Format.ANKI, anki_history.SIGNATURE) and "item" not in options.columns:
        chunks = anki_history.read_revlog_table(table, reading)
    elif options.format not in (*_LONG, Format.GRADEBOOK) and (
        quiz := quiz_sources.recognise(table, reading)
    ):
        return quizzes.read_quiz(quiz, table, reading)
    elif _is_wide(table, matched := columns.match_columns(table.names, reading), reading):
        return read_gradebook(table, matched, reading)
    else:
        chunks = read_long(table, matched, reading)
    _refuse_quiz_flags(reading)
    return chunks


def _is_wide(table: Table, matched: dict[str, str], reading: Reading) -> bool:
    options = reading.options
    if options.format is Format.GRADEBOOK or (options.questions and "item" not in options.columns):
        return True
    if "item" in matched:
        return False
    # A gradebook may have a total named Score, but not one named Correct.
    is_total = columns.plain(matched.get("result", "score")) in columns.MARK_NAMES.split()
    if options.format in _LONG or not is_total:
        raise reading.refusal(
            f"has no item column; name one of {columns.listed(table.names)} with --column item=NAME"
        )
    return True


def _refuse_quiz_flags(reading: Reading) -> None:
    if reading.options.questions or reading.options.quiz:
        flag = "--quiz" if reading.options.quiz else "--questions"
        raise reading.refusal(f"has no column for each question, so {flag} cannot apply")
