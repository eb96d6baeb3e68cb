"""Finding text whatever its case. On names, both databases' own `lower` knows only ASCII."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from sqlalchemy import ColumnElement, Connection, or_, true

from app.store.engine.database import on_sqlite

_END_OF_CASED_LETTERS = 0x1F000


@cache
def _cases() -> dict[str, str]:
    """For each letter that has case, all of its forms."""
    forms = defaultdict[str, str](str)
    for letter in map(chr, range(_END_OF_CASED_LETTERS)):
        if letter.lower() != letter.upper():
            folded = letter.upper().casefold()
            forms["i" if letter == "İ" else folded] += letter
    return {letter: alike for alike in forms.values() for letter in alike}


def contains(
    connection: Connection, text: str | None, *columns: ColumnElement[str]
) -> ColumnElement[bool]:
    """Whether any of the columns holds the text. Spaces around it are ignored."""
    if not (text := (text or "").strip()):
        return true()
    is_glob, cases = on_sqlite(connection), _cases()

    def one(char: str) -> str:
        if char in cases or (is_glob and char in "*?["):
            return f"[{cases.get(char, char)}]"
        return char if is_glob else re.escape(char)

    # An accent is one character on most keyboards, and two in a file name from macOS.
    spellings = {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}
    patterns = ["".join(map(one, spelling)) for spelling in sorted(spellings)]
    return or_(
        *(
            column.bool_op("GLOB")(f"*{pattern}*") if is_glob else column.regexp_match(pattern)
            for column in columns
            for pattern in patterns
        )
    )
