"""Keeping the audit's suspect items up to date, for the API to list."""

from app.evaluation.suspects import answers_of, audited_part, judged_items
from app.model.log import Log
from app.service.core import Service
from app.store.catalog.suspects import Suspect, replace_suspects


def store_suspects(service: Service, log: Log) -> None:
    """From the whole stored log."""
    broken = judged_items(answers_of(audited_part(log))).drop_nulls("fault")
    ids = log.catalog.ids[broken["item"].to_numpy()].tolist()
    found = dict(zip(ids, map(Suspect._make, broken.select(Suspect._fields).rows()), strict=True))
    with service.writing_shared() as connection:
        replace_suspects(connection, found)
