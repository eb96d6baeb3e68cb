import gzip

import pytest

from app.errors import InvalidInputError
from app.logs.csv_file import LINE
from app.logs.event_table import read_events

HEADER = "user,item,timestamp,result\n"
GOOD = "007,NA,2025-03-01T09:00:00Z,1\n"


def read(tmp_path, content, **options):
    path = tmp_path / "log.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_events(path, **options)
    table.refuse_faults()
    return table.rows.drop(LINE).to_dicts()


def test_ids_stay_text(tmp_path):
    [row] = read(tmp_path, HEADER + GOOD)
    assert (row["user"], row["item"], row["time_us"], row["result"]) == (
        "007",
        "NA",
        1740819600_000000,
        1,
    )


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress((HEADER + GOOD).encode()),
        "\ufeff" + HEADER + GOOD,
        (HEADER + GOOD).replace("\n", "\r\n"),
        "\n" + HEADER + "\n,,,\n" + GOOD + "\n",
        HEADER + '"007","NA","2025-03-01 10:00:00+01","1.0"',
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, HEADER + GOOD)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("u,a,2025-03-01T09:00:00Z,NaN", "result 'NaN': must be a finite number"),
        ("u,a,2025-03-01T09:00:00Z,2", "result '2': must be less than or equal to 1"),
        ("u,a,2025-03-01T09:00:00Z,", "result: a review needs a result"),
        ("u,a,2025-03-01T09:00:00,1", "timestamp .*: has no UTC offset"),
        ("u,a,2999-03-01T09:00:00Z,1", "timestamp .*: is over 24 hours ahead"),
        ("u,a,,1", "timestamp: is required"),
        (",a,2025-03-01T09:00:00Z,1", "user: is required"),
        ("u\0,a,2025-03-01T09:00:00Z,1", "user .*: must not contain a NUL"),
        ("u,a,2025-03-01T09:00:00Z", "has 3 cells, but the header has 4"),
        ('u,"a,2025-03-01T09:00:00Z,1', "is not valid CSV"),
    ],
)
def test_a_bad_row_is_named_by_line_field_and_cause(tmp_path, row, message):
    two_lines = 'u,"a\nb",2025-03-01T09:00:00Z,1\n'
    with pytest.raises(InvalidInputError, match=f"^log.csv line 5: {message}"):
        read(tmp_path, HEADER + two_lines + "\n" + row + "\n" + GOOD)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("user,item,timestamp,reslt\n", "'reslt' is not a known column"),
        ("user,item,timestamp,item\n", "two columns named 'item'"),
        ("user,item,result\n", "no timestamp column"),
        ("item,timestamp,result\n", "--user"),
        ((HEADER + GOOD).encode("utf-16"), "not UTF-8"),
        (gzip.compress((HEADER + GOOD * 50).encode())[:-12], "cut short"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InvalidInputError, match=message):
        read(tmp_path, content)


def test_a_file_with_no_user_column_takes_the_user_given(tmp_path):
    content = "item,timestamp,result\nNA,2025-03-01T09:00:00Z,1\n"
    assert read(tmp_path, content, user="007") == read(tmp_path, HEADER + GOOD)
