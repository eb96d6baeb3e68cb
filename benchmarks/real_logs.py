"""Reads a folder of real logs: one subfolder for each, holding train.csv.gz and test.csv.gz."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.model.log import Catalog, Events, Kind, Log

_OPTIONAL = ("grade", "duration_ms", "choices", "feedback", "tags")


def read_log(*paths: Path) -> tuple[Log, NDArray[np.int32]]:
    """Clean files in our own columns as one log, and the number of the file each row came from."""
    files = [pl.read_csv(path, infer_schema=False) for path in paths]
    rows = pl.concat(file.with_columns(file=number) for number, file in enumerate(files))
    rows = rows.with_columns(
        *(pl.lit(None, pl.String).alias(name) for name in _OPTIONAL if name not in rows.columns),
        learner=pl.col("user").rank("dense") - 1,
        item=pl.col("item").rank("dense") - 1,
        quiz=pl.col("quiz_type").rank("dense") - 1,
        time_us=pl.col("timestamp").str.to_datetime(time_zone="UTC").dt.epoch("us"),
        kind=pl.when(quiz_type="study").then(int(Kind.STUDY)).otherwise(int(Kind.REVIEW)),
    ).sort("learner", "time_us", maintain_order=True)
    rows = rows.with_columns(
        pl.col("result", "duration_ms").cast(pl.Float32),
        pl.col("grade", "choices").cast(pl.Int16).fill_null(0),
        pl.col("feedback").ne_missing("false"),
    )
    tags = rows.group_by("item").agg(pl.col("tags").first()).sort("item")["tags"]
    log = Log(
        Events._make(rows[name].to_numpy() for name in Events._fields),
        Catalog(np.arange(len(tags)), [tuple(text.split("|")) if text else () for text in tags]),
        rows["quiz_type"].unique().sort().to_list(),
        rows["user"].n_unique(),
    )
    return log, rows["file"].to_numpy()


def log_folders(logs: Path) -> list[Path]:
    folders = sorted(path.parent for path in logs.glob("*/train.csv.gz"))
    if not folders:
        raise SystemExit(f"no */train.csv.gz in {logs}")
    return folders


def training_logs(logs: Path) -> dict[str, Log]:
    return {folder.name: read_log(folder / "train.csv.gz")[0] for folder in log_folders(logs)}
