"""Finding text as people type it. On names, both databases' own `lower` knows only ASCII."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from sqlalchemy import ColumnElement, or_, true

_END_OF_LETTERS = 0x1F000
_ACCENTS = "[\u0300-\u036f]"
# Alike to a reader, though Unicode does not take them apart. The first of each is the plain one.
_ALIKE = ("'\u2018\u2019\u02bc`\u00b4", "-\u2010\u2011\u2012\u2013\u2014", "oø", "lł", "dđ")
_PLAIN = str.maketrans({char: alike[0] for alike in _ALIKE for char in alike})


def _without_accents(text: str) -> str:
    return re.sub(_ACCENTS, "", unicodedata.normalize("NFD", text))


def _folded(char: str) -> str:
    return " " if char.isspace() else _without_accents(char.upper().casefold()).translate(_PLAIN)


@cache
def _forms() -> dict[str, str]:
    """For each character that has several forms, all of them."""
    forms = defaultdict[str, str](str)
    for char in map(chr, range(1, _END_OF_LETTERS)):
        forms[_folded(char)] += char
    return {char: alike for alike in forms.values() if len(alike) > 1 for char in alike}


def contains(text: str | None, *columns: ColumnElement[str]) -> ColumnElement[bool]:
    """Whether any column holds the text, whatever its case, accents, apostrophes and spaces."""
    if not (text := " ".join(_without_accents(text or "").split())):
        return true()

    def one(char: str) -> str:
        # An accent is part of its letter on most keyboards, but follows it in a name from macOS.
        return f"[{re.escape(_forms().get(char, char))}]{'+' if char == ' ' else _ACCENTS + '*'}"

    spellings = sorted({text, unicodedata.normalize("NFC", text)})  # as Korean has
    pattern = "|".join("".join(map(one, spelling)) for spelling in spellings)
    return or_(*(column.regexp_match(pattern) for column in columns))
