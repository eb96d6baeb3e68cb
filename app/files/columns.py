"""Which of a table's rows is its header, and which of its columns is which."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from app.files.checks import COLUMNS
from app.files.options import Reading
from app.files.table import Table, as_written

HEADER_SEARCH_ROWS = 50
_MARK_NAMES = "score mark marks points"
# For each of our columns, other names for it, surest first. Case and punctuation do not count.
_ALIASES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*COLUMNS, "is_study"), ()),
    "user": (
        "user_id student_id learner_id anon_student_id pupil_id uid",
        "student learner pupil username",
        "student_name name",
    ),
    "item": (
        "item_id card_id question_id problem_id exercise_id",
        "card question problem exercise",
        "object_id",
    ),
    "id": ("event_id review_id",),
    "timestamp": (
        "review_time reviewed_at answered_at date_time event_time timestamp_ms ts",
        "created_at submitted_at date review_date",
        "time",
    ),
    "quiz_type": ("question_type",),
    "result": ("correct is_correct answered_correctly outcome success", _MARK_NAMES),
    "out_of": ("max_score max_mark max_marks max_points points_possible maximum max",),
    "grade": ("rating review_rating",),
    "duration_ms": ("review_duration response_time_ms elapsed_ms time_ms ms_first_response",),
    "duration_s": ("duration_sec duration_seconds response_time_s seconds",),
    "tags": ("tag", "skill skills skill_name skill_id topic topics kc deck"),
    "item_group": ("note_id",),
}
_LIKE_A_TYPO = 0.8
_NEAR_OTHER_WORDS = ("is_study", "probe", "placement", "item_label")  # `problem` is no slip
_TIME = r"^((\d{1,4}[-/. ]\w{1,9}|\w{3,9}\.? \d\d?,)[-/. ]\d{2,4}(\D|$)|\d{10,}([.,]\d+)?$)"


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


_MEANINGS = {
    plain(name): (ours, rank)
    for ours, tiers in _ALIASES.items()
    for rank, tier in enumerate((ours, *tiers))
    for name in tier.split()
}


def meaning(name: str) -> str | None:
    return _MEANINGS.get(plain(name), (None,))[0]


def names_marks(name: str) -> bool:
    return plain(name) in _MARK_NAMES.split()


def not_ignored(names: Sequence[str], reading: Reading) -> list[str]:
    ignored = {first_of(names, name) for name in reading.options.ignore}
    return [name for name in names if name not in ignored]


def header_rank(cells: Sequence[str], reading: Reading) -> tuple[int, int]:
    """The header is the first row with the most known names, so titles above it do no harm."""
    told = set(map(plain, reading.options.columns.values()))
    names = {cell.strip() for cell in cells if cell and not cell.endswith(":")}  # as in "Date:"
    known = {n for n in names if plain(n) in told or re.fullmatch(reading.headers, n, re.I)}
    meanings = {meaning(name) or name for name in names if meaning(name) or name in known}
    return len(meanings), sum(map(bool, cells))


def has_no_header(table: Table, reading: Reading) -> bool:
    """Whether a name is like the cells below it. Questions may be numbered, or dated."""
    known, words = header_rank(table.names, reading)[0], filter(str.isalpha, table.names)
    if known < 2 and sum(name in table.sample[name] for name in words) > 1:
        return True
    may_have_numbers = known or {"1", "2"} <= set(table.names)
    shape = _TIME if may_have_numbers else rf"{_TIME}|^-?\d+([.,]\d+)?$"
    alike = (table.sample[name] for name in table.names if re.match(shape, as_written(name)))
    return any(len(cells) == 0 or cells.str.contains(shape).mean() == 1 for cells in alike)


def first_of(names: Sequence[str], *wanted: str) -> str | None:
    for one in wanted:
        if alike := [name for name in names if plain(name) == plain(one)]:
            return one if one in alike else alike[0]
    return None


def told_columns(
    names: Sequence[str], reading: Reading, layout: Mapping[str, str | None]
) -> dict[str, str]:
    """Our columns with the file's names for them: as told, or else as the layout has it."""
    options = reading.options
    for theirs in (*options.columns.values(), *options.ignore):
        if not first_of(names, theirs):
            raise reading.refusal(f"has no column {theirs!r}; its columns are {listed(names)}")
    if unknown := options.columns.keys() - _ALIASES.keys():
        raise reading.refusal(f"--column {min(unknown)}: must be one of {', '.join(_ALIASES)}")
    kept, wanted = not_ignored(names, reading), {**layout, **options.columns}
    return {ours: own for ours, name in wanted.items() if name and (own := first_of(kept, name))}


def match_columns(
    names: Sequence[str], reading: Reading, layout: Mapping[str, str | None] | None = None
) -> dict[str, str]:
    """Our columns with the file's names for them: as told, as the layout has it, or by alias."""
    matched = told_columns(names, reading, layout or {})
    candidates: dict[str, list[tuple[int, str]]] = {}
    for name in not_ignored(names, reading):
        ours, rank = _MEANINGS.get(plain(as_written(name)), ("", 0))
        if ours and name not in matched.values():
            candidates.setdefault(ours, []).append((rank, name))
    for ours, found in candidates.items():
        best = [name for rank, name in found if rank == min(found)[0]]
        if ours not in matched and len(best) > 1:
            both = f"{best[0]!r} and {best[1]!r} could both be the {ours}"
            reading.ask(ours, f"{both}; choose with --column {ours}=NAME")
        matched.setdefault(ours, best[0])
    return matched


def note_unused(names: Sequence[str], matched: Mapping[str, str], reading: Reading) -> None:
    """Say which columns are left out. One that looks like a slip of the keys is refused."""
    unused = [name for name in not_ignored(names, reading) if name not in matched.values()]
    absent = {plain(ours): ours for ours in _ALIASES if ours not in (*matched, *_NEAR_OTHER_WORDS)}
    for name in unused:
        for near in get_close_matches(plain(name), absent, 1, _LIKE_A_TYPO):
            if near != plain(name):
                flags = f"--column {absent[near]}={name} if it is that, or --ignore {name}"
                reading.ask(absent[near], f"{name!r} is not a known column; give {flags}")
    if unused:
        reading.note(f"Columns left out: {listed(unused)}.")


def listed(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(name[:60] for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
