"""Tables of items, users or tags, with their settings."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel, Field, FiniteFloat, ValidationError, create_model

from app.events.fields import Name, Tag, Tags, TimeZone, cause_of, split_tags
from app.files import columns
from app.files.containers import read_table
from app.files.options import Reading, ReadOptions
from app.files.table import FAULT, LINE, with_plain_spaces
from app.files.unpack import unpacked

Settings = dict[str, dict[str, Any]]
"""By name, with only what the table gives: an empty cell leaves a setting as it is."""
Note = Callable[[str], None]

_LISTS = {"tags", "cohorts", "enrolled_tags", "left_tags", "requires", "days_off"}
_OTHER_NAMES = {"cohorts": ["cohort"], "requires": ["prerequisites", "prerequisite"]}


class _Item(BaseModel):
    tags: Tags | None = None
    group: Name | None = None
    label: Name | None = None
    retired: bool | None = None
    position: FiniteFloat | None = None


class _User(BaseModel):
    cohorts: list[Name] | None = Field(None, max_length=100)
    enrolled_tags: list[Tag] | None = Field(None, max_length=1000)
    left_tags: list[Tag] | None = Field(None, max_length=1000)
    timezone: TimeZone | None = None
    rollover_hour: int | None = Field(None, ge=0, le=23)


def read_items(path: Path, options: ReadOptions, note: Note = lambda text: None) -> Settings:
    return read_list(path, options, "item", _Item, note)


def read_users(path: Path, options: ReadOptions, note: Note = lambda text: None) -> Settings:
    return read_list(path, options, "user", _User, note)


def read_list(
    path: Path, options: ReadOptions, key: str, model: type[BaseModel], note: Note
) -> Settings:
    fields = list(model.model_fields)
    named: Any = {key: (Tag if key == "tag" else Name, ...)}
    model = create_model("Row", __base__=model, **named)
    # The other options describe the log that this table comes with.
    own = ReadOptions(encoding=options.encoding, stored_names=options.stored_names)
    reading = Reading(path.name, own, headers="|".join(fields))
    with unpacked(path, reading) as plain_file:
        table = read_table(plain_file, reading)
        # In a log, `tag` and `skill` both mean an item's tags.
        aliased = [] if key == "tag" else table.names
        matched = columns.match_columns(aliased, reading, {"item_group": "group"})
        matched["group"] = matched.get("item_group", "")
        found = {
            field: matched.get(field) or columns.first_of(table.names, field, *others)
            for field, others in ((f, _OTHER_NAMES.get(f, [])) for f in (key, *fields))
        }
        chosen = {field: table.column(name) for field, name in found.items() if name}
        if key not in chosen or len(chosen) == 1:
            needs = f"the column {key}, and one of {', '.join(fields)}"
            reading.ask(key, f"a table of {key}s needs {needs}")
        reading.refuse_doubts()
        if key == "tag":  # as everywhere else, or the settings would miss the items' tag
            chosen[key] = chosen[key].str.strip_chars()
        rows = with_plain_spaces(pl.concat(table.chunks()).select(LINE, FAULT, **chosen), reading)
    if unused := [name for name in table.names if name not in found.values()]:
        note(f"Columns of {path.name} left out: {columns.listed(unused)}.")

    settings: Settings = {}
    for row in rows.iter_rows(named=True):
        line, fault = row.pop(LINE), row.pop(FAULT)
        given = {field: cell for field, cell in row.items() if cell is not None}
        earlier = settings.get(row[key], {})
        for field in given.keys() - {key, "label", "group"}:
            if field in _LISTS:  # each value may have a row of its own
                parts = filter(None, map(str.strip, split_tags(given[field])))
                given[field] = list(dict.fromkeys([*earlier.get(field, ()), *parts]))
            elif table.decimal_comma:
                given[field] = re.sub(r"^(\d+),(\d+)$", r"\1.\2", given[field])
        try:
            checked = model.model_validate(given).model_dump(exclude_unset=True, exclude={key})
        except ValidationError as error:
            first = error.errors()[0]
            fault = fault or ": ".join([*map(str, first["loc"][:1]), cause_of(first)])
        if fault:
            raise reading.refusal(f"{reading.row_word} {line}: {fault}")
        settings[row[key]] = checked | earlier | {f: checked[f] for f in given.keys() & _LISTS}
    return settings
