"""Which of a file's columns is which."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from app.files.options import Reading
from app.files.table import as_written

MARK_NAMES = "score mark marks points"
# For each of our columns, other names for it, surest first. Case and punctuation do not count.
_ALIASES = {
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
    "is_study": (),
    "result": ("correct is_correct answered_correctly outcome success", MARK_NAMES),
    "out_of": ("max_score max_mark max_marks max_points points_possible maximum max",),
    "grade": ("rating review_rating",),
    "duration_ms": ("review_duration response_time_ms elapsed_ms time_ms ms_first_response",),
    "duration_s": ("duration_sec duration_seconds response_time_s seconds",),
    "choices": (),
    "feedback": (),
    "action": (),
    "due_at": (),
    "probe": (),
    "undone": (),
    "tags": ("tag", "skill skills skill_name skill_id topic topics kc deck"),
    "item_group": ("note_id",),
    "item_label": (),
    "item_retired": (),
}
_LIKE_A_TYPO = 0.8
_NEAR_OTHER_WORDS = ("is_study", "probe", "item_label")  # `problem` and `item_level` are no slips


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


_MEANINGS = {
    plain(name): (ours, rank)
    for ours, tiers in _ALIASES.items()
    for rank, tier in enumerate((ours, *tiers))
    for name in tier.split()
}


def count_known(cells: Iterable[str], also: Iterable[str]) -> int:
    names = {plain(cell) for cell in cells if not cell.endswith(":")}  # "Date:" labels a title
    meanings = {_MEANINGS[name][0] for name in names & _MEANINGS.keys()}
    return len(meanings) + len(names & set(map(plain, also)) - _MEANINGS.keys())


def find(names: Sequence[str], wanted: str) -> str | None:
    if wanted in names:
        return wanted
    return next((name for name in names if plain(name) == plain(wanted)), None)


def first_of(names: Sequence[str], *wanted: str) -> str | None:
    return next(filter(None, (find(names, name) for name in wanted)), None)


def told_columns(
    names: Sequence[str], reading: Reading, layout: Mapping[str, str | None]
) -> dict[str, str]:
    """Our columns with the file's names for them: as told, or else as the layout has it."""
    options = reading.options
    for theirs in (*options.columns.values(), *options.ignore):
        if not find(names, theirs):
            raise reading.refusal(f"has no column {theirs!r}; its columns are {listed(names)}")
    if unknown := options.columns.keys() - _ALIASES.keys():
        raise reading.refusal(f"--column {min(unknown)}: must be one of {', '.join(_ALIASES)}")
    ignored = {find(names, theirs) for theirs in options.ignore}
    told = {
        ours: name and find(names, name) for ours, name in {**layout, **options.columns}.items()
    }
    return {ours: theirs for ours, theirs in told.items() if theirs and theirs not in ignored}


def match_columns(
    names: Sequence[str], reading: Reading, layout: Mapping[str, str | None] | None = None
) -> dict[str, str]:
    """Our columns with the file's names for them: as told, as the layout has it, or by alias."""
    matched = told_columns(names, reading, layout or {})
    ignored = {find(names, theirs) for theirs in reading.options.ignore}
    candidates: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        meaning = _MEANINGS.get(plain(as_written(name)))
        if meaning and name not in ignored and name not in matched.values():
            candidates.setdefault(meaning[0], []).append((meaning[1], name))
    for ours, found in candidates.items():
        best = [name for rank, name in found if rank == min(found)[0]]
        if ours not in matched and len(best) > 1:
            raise reading.refusal(
                f"{best[0]!r} and {best[1]!r} could both be the {ours};"
                f" choose with --column {ours}=NAME"
            )
        matched.setdefault(ours, best[0])
    return matched


def note_unused(names: Sequence[str], matched: Mapping[str, str], reading: Reading) -> None:
    """Say which columns are left out. One that looks like a slip of the keys is refused."""
    told = set(map(plain, reading.options.ignore))
    unused = [name for name in names if name not in matched.values() and plain(name) not in told]
    absent = {plain(ours): ours for ours in _ALIASES if ours not in (*matched, *_NEAR_OTHER_WORDS)}
    for name in unused:
        for near in get_close_matches(plain(name), absent, 1, _LIKE_A_TYPO):
            if near != plain(name):
                raise reading.refusal(
                    f"{name!r} is not a known column; give --column {absent[near]}={name}"
                    f" if it is that, or --ignore {name}"
                )
    if unused:
        reading.note(f"Columns left out: {listed(unused)}.")


def listed(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(name[:60] for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
