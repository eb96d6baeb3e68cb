"""Reads a folder of real logs: one subfolder for each, holding train.csv.gz and test.csv.gz."""

from pathlib import Path

from app.logs.event_table import read_events

from app.evaluation.trial import from_tables
from app.model.log import Log


def training_log(folder: Path) -> Log:
    rows = read_events(folder / "train.csv.gz", allow_future=True).rows
    return from_tables(rows, None, lambda names: {}).log


def training_logs(logs: Path) -> dict[str, Log]:
    folders = sorted(path.parent for path in logs.glob("*/train.csv.gz"))
    if not folders:
        raise SystemExit(f"no */train.csv.gz in {logs}")
    return {folder.name: training_log(folder) for folder in folders}
