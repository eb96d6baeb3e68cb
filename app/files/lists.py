"""Tables of items or of users, with their settings."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel, Field, ValidationError

from app.events.fields import Name, Tag, Tags, TimeZone, cause_of, split_tags
from app.files import columns
from app.files.containers import read_table
from app.files.options import Reading, ReadOptions
from app.files.spaces import with_plain_spaces
from app.files.table import FAULT, LINE
from app.files.unpack import unpacked

Settings = dict[str, dict[str, Any]]
"""By name, with only what the table gives: an empty cell leaves a setting as it is."""

_LISTS = ("tags", "cohorts", "enrolled_tags")


class _Item(BaseModel):
    item: Name
    tags: Tags | None = None
    group: Name | None = None
    label: Name | None = None
    retired: bool | None = None


class _User(BaseModel):
    user: Name
    cohorts: list[Name] | None = Field(None, max_length=100)
    enrolled_tags: list[Tag] | None = Field(None, max_length=1000)
    timezone: TimeZone | None = None
    rollover_hour: int | None = Field(None, ge=0, le=23)


def read_items(path: Path, options: ReadOptions) -> Settings:
    return _read(path, options, _Item, {})


def read_users(path: Path, options: ReadOptions) -> Settings:
    return _read(path, options, _User, {"cohorts": "cohort"})


def _read(
    path: Path, options: ReadOptions, model: type[BaseModel], other_names: Mapping[str, str]
) -> Settings:
    # The other options describe the log that this table comes with.
    own = ReadOptions(encoding=options.encoding, stored_names=options.stored_names)
    reading = Reading(path.name, own)
    key, *fields = model.model_fields
    with unpacked(path, reading) as plain_file:
        table = read_table(plain_file, reading, partial(columns.count_known, also=fields))
        matched = columns.match_columns(table.names, reading, {"item_group": "group"})
        matched["group"] = matched.get("item_group", "")
        chosen = {
            field: table.column(name)
            for field in (key, *fields)
            if (
                name := matched.get(field)
                or columns.first_of(table.names, field, other_names.get(field, field))
            )
        }
        if key not in chosen or len(chosen) == 1:
            raise reading.refusal(
                f"a table of {key}s needs the column {key}, and one of {', '.join(fields)}"
            )
        rows = with_plain_spaces(pl.concat(table.chunks()).select(LINE, FAULT, **chosen), reading)

    settings: Settings = {}
    for row in rows.iter_rows(named=True):
        line, fault = row.pop(LINE), row.pop(FAULT)
        given = {field: cell for field, cell in row.items() if cell is not None}
        earlier = settings.get(row[key], {})
        for field in given.keys() & _LISTS:  # each tag or cohort may have a row of its own
            parts = filter(None, map(str.strip, split_tags(given[field])))
            given[field] = list(dict.fromkeys([*earlier.get(field, ()), *parts]))
        try:
            checked = model.model_validate(given).model_dump(exclude_unset=True, exclude={key})
        except ValidationError as error:
            first = error.errors()[0]
            fault = fault or f"{first['loc'][0]}: {cause_of(first)}"
        if fault:
            raise reading.refusal(f"{reading.row_word} {line}: {fault}")
        settings[row[key]] = checked | {
            f: v for f, v in earlier.items() if f not in given.keys() & _LISTS
        }
    return settings
