"""Riiid's train.csv, with questions.csv and lectures.csv beside it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from app.events.event import STUDY
from app.events.fields import TAG_SEPARATOR
from app.events.times import parse_time
from app.files.containers import read_table
from app.files.options import Reading
from app.files.spool import Spool
from app.files.table import FAULT, LINE, UTC_TEXT, Chunks, Table, with_fault
from app.files.times import about

_BUNDLE = "task_container_id"
_TIME, _EXPLAINED = "prior_question_elapsed_time", "prior_question_had_explanation"
_ANSWER = ("timestamp", "user_id", "content_id", "content_type_id", "answered_correctly")
SIGNATURE = (*_ANSWER, _BUNDLE, _TIME, _EXPLAINED)
_START = "2020-01-01T00:00:00Z"


def read_riiid(table: Table, folder: Path, reading: Reading) -> Chunks:
    tags = _tags(folder, "question", "tags", reading) | _tags(folder, "lecture", "tag", reading)
    reading.note(f"Riiid gives times since each user's first event, which was placed at {_START}.")

    def chunks() -> Iterator[pl.DataFrame]:
        with Spool() as by_user:
            for chunk in table.chunks():
                by_user.add(chunk.select(*SIGNATURE, LINE, FAULT).rename({"user_id": "user"}))
            for rows in by_user.parts():
                yield _events(rows, tags)

    return chunks


def _tags(folder: Path, kind: str, tags: str, reading: Reading) -> dict[str, str | None]:
    path, key = folder / f"{kind}s.csv", f"{kind}_id"
    if not path.is_file():
        raise reading.refusal(f"is Riiid's log, which needs {path.name} in the same folder or zip")
    table = read_table(path, replace(reading, name=path.name))
    if not {key, tags} <= set(table.names):
        raise reading.refusal(f"{path.name} needs the columns {key} and {tags}")
    rows = pl.concat(table.chunks()).select(key, pl.col(tags).str.replace_all(" +", TAG_SEPARATOR))
    return {f"{kind}-{number}": own for number, own in rows.iter_rows()}


def _events(rows: pl.DataFrame, tags: dict[str, str | None]) -> pl.DataFrame:
    is_lecture = pl.col("content_type_id").str.to_lowercase().is_in(["1", "true"])
    rows = rows.with_columns(offset_ms=pl.col("timestamp").cast(pl.Int64, strict=False))
    fault = about("timestamp", "must be whole milliseconds")
    rows = with_fault(rows, pl.col("offset_ms").is_null(), fault)

    # A bundle's answer time and explanation are reported on the user's next bundle of questions.
    bundle = ["user", "offset_ms", _BUNDLE]
    firsts = rows.filter(~is_lecture).sort("user", "offset_ms", LINE)
    reported = firsts.unique(bundle, keep="first", maintain_order=True).select(
        *bundle,
        duration_ms=pl.col(_TIME).shift(-1).over("user"),
        feedback=pl.col(_EXPLAINED).shift(-1).over("user"),
    )

    def either(lecture: pl.Expr | None, question: pl.Expr) -> pl.Expr:
        return pl.when(is_lecture).then(lecture).otherwise(question)

    item = either(pl.lit("lecture-"), pl.lit("question-")) + pl.col("content_id")  # ids overlap
    moment = (parse_time(_START) + 1000 * pl.col("offset_ms")).cast(pl.Datetime("us"))
    return rows.join(reported, bundle, "left", maintain_order="left").select(
        LINE,
        FAULT,
        "user",
        item=item,
        timestamp=moment.dt.strftime(UTC_TEXT),
        quiz_type=either(pl.lit(STUDY), pl.lit("multiple_choice")),
        result=either(None, pl.col("answered_correctly")),
        duration_ms=either(None, pl.col("duration_ms")),
        feedback=either(None, pl.col("feedback")),
        tags=item.replace_strict(tags, default=None, return_dtype=pl.String),
    )
