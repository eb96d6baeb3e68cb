import pytest

from app.errors import InvalidInputError
from app.events.times import format_time
from app.files import delimited
from tests.files.reading import read


def times(path, *texts, **options):
    content = "user;item;timestamp;result\n" + "".join(f"u;a;{text};1\n" for text in texts)
    return [
        format_time(row["time_us"]).replace(".000000", "") for row in read(path, content, **options)
    ]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2025-03-13 14:05:06.5", "2025-03-13T14:05:06.500000Z"),
        ("2025-03-13T14:05:06.123456789Z", "2025-03-13T14:05:06.123456Z"),
        ("2025-03-13 19:35:06+0530", "2025-03-13T14:05:06Z"),
        ("2025-03-13 09:05:06-05", "2025-03-13T14:05:06Z"),
        ("2025/3/13 14:05 UTC", "2025-03-13T14:05:00Z"),
        ("13.03.2025 14:05", "2025-03-13T14:05:00Z"),
        ("3/13/25 2:05 PM", "2025-03-13T14:05:00Z"),
        ("3/13/2025 12:05:06 am", "2025-03-13T00:05:06Z"),
        ("13-Mar-25", "2025-03-13T00:00:00Z"),
        ("March 13, 2025", "2025-03-13T00:00:00Z"),
        ("Thu, 13 Mar 2025 14:05:06 GMT", "2025-03-13T14:05:06Z"),
        ("1741874706", "2025-03-13T14:05:06Z"),
        ("1741874706,25", "2025-03-13T14:05:06.250000Z"),
        ("1741874706250", "2025-03-13T14:05:06.250000Z"),
    ],
)
def test_spellings(path, text, meant):
    assert times(path, text) == [meant]


@pytest.mark.parametrize(
    ("text", "form", "meant"),
    [
        ("01/02/2025", "day-first", "2025-02-01T00:00:00Z"),
        ("01/02/2025", "month-first", "2025-01-02T00:00:00Z"),
        ("25-03-14", "year-first", "2025-03-14T00:00:00Z"),
        ("45729.75", "excel", "2025-03-13T18:00:00Z"),
        ("20250313", "yyyymmdd", "2025-03-13T00:00:00Z"),
        ("20250313140506", "yyyymmdd", "2025-03-13T14:05:06Z"),
    ],
)
def test_an_ambiguous_time_names_the_flag_that_settles_it(path, text, form, meant):
    with pytest.raises(InvalidInputError, match=f"ambiguous.*--time-format {form}"):
        times(path, text)
    assert times(path, text, time_format=form) == [meant]


def test_one_late_row_settles_the_order_of_day_and_month(path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 10)
    assert times(path, "2025-01-05", "01/02/2025", "13/02/2025")[1] == "2025-02-01T00:00:00Z"
    with pytest.raises(InvalidInputError, match="line 2 is day-first and line 3 is month-first"):
        times(path, "13/02/2025", "02/13/2025")


def test_only_times_with_no_zone_are_read_in_the_zone_given(path):
    found = times(
        path, "2025-01-01 12:00", "2025-07-01 12:00", "2025-07-01T12:00Z", timezone="Europe/Paris"
    )
    assert found == ["2025-01-01T11:00:00Z", "2025-07-01T10:00:00Z", "2025-07-01T12:00:00Z"]


def test_clock_changes_are_not_guessed_at(path):
    with pytest.raises(InvalidInputError, match="does not exist in Europe/Paris"):
        times(path, "2025-03-30 02:30", timezone="Europe/Paris")
    with pytest.raises(InvalidInputError, match="--repeated-hour"):
        times(path, "2025-10-26 02:30", timezone="Europe/Paris")
    found = times(path, "2025-10-26 02:30", timezone="Europe/Paris", repeated_hour="latest")
    assert found == ["2025-10-26T01:30:00Z"]
