import csv
import gzip
import io
import json
import zipfile
from datetime import UTC, date, datetime, time

import polars as pl
import pytest
import xlsxwriter

from app.errors import InvalidInputError
from app.files import delimited, json_records, unpack
from app.files.lists import read_items, read_list, read_users
from app.files.options import ReadOptions
from app.files.read import LogFile
from app.service.query.tags import TagBody
from tests.files.reading import read

HEADER = "user,item,timestamp,result\n"
GOOD = "007,NA,2025-03-01T09:00:00Z,1\n"
CLEAN = HEADER + GOOD + "8,b,2025-03-13T09:00:00Z,0.5\n"
EVENTS = [
    {"user": "007", "item": "NA", "time_us": 1740819600_000000, "result": 1},
    {"user": "8", "item": "b", "time_us": 1741856400_000000, "result": 0.5},
]
TYPED = pl.DataFrame(
    {
        "user": ["007", "8"],
        "item": ["NA", "b"],
        "timestamp": [datetime(2025, 3, day, 9, tzinfo=UTC) for day in (1, 13)],
        "result": [1, 0.5],
    },
    strict=False,
).with_columns(pl.col("timestamp").dt.convert_time_zone("Asia/Tokyo"))


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zipped(**members):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return written(write)


def workbook(**sheets):
    def write(file):
        settings = {"default_date_format": "dd/mm/yy hh:mm", "remove_timezone": True}
        with xlsxwriter.Workbook(file, settings) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 1, row)

    return written(write)


SHEET = [
    [],
    ["Term 2"],
    TYPED.columns,
    ["007", "NA", datetime(2025, 3, 1, 9, tzinfo=UTC), True],
    [],
    [8, "b", datetime(2025, 3, 13, 9, tzinfo=UTC), 0.5],
]
RECORDS = list(csv.DictReader(io.StringIO(CLEAN)))
SAME_LOG = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(**{"../export/log.csv": CLEAN, "__MACOSX/._log.csv": "x"}),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("0.5", "0,5"),
    "padding": CLEAN.replace(",", " , "),
    "title and blanks": "Results, by student\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing commas": CLEAN.replace("Z,1", "Z,1,,"),
    "repeated header": CLEAN.replace(GOOD, GOOD + HEADER),
    "quotes": CLEAN.replace("007,NA", '"007","NA"').replace("0.5", '"0,5"'),
    "words": CLEAN.replace("Z,1", "Z,TRUE").replace("0.5", "50%"),
    "other names": "Student ID,QUESTION_ID,Date,Time,Correct,Teacher\n"
    "007,NA,1 Mar 2025,9:00 AM,correct,x\n8,b,13 March 2025,09:00,1/2,y\n",
    "marks": "student,question,date,score,max score\n007,NA,1740819600,4,4\n8,b,1741856400,3,6\n",
    "json lines": '{"user":"007","item":"NA","timestamp":1740819600000,"result":true}\n\n'
    '{"result":0.5,"user":8,"item":"b","timestamp":"2025-03-13T10:00:00+01:00","tags":[]}\n',
    "json array": json.dumps(RECORDS),
    "indented json array": json.dumps(RECORDS, indent=2),
    "parquet": written(TYPED.write_parquet),
    "feather": written(TYPED.write_ipc),
    "xlsx": workbook(Notes=[["Written in spring"]], Marks=SHEET),
    "xlsx with a time column": workbook(
        Marks=[
            ["user", "item", "date", "time", "result"],
            ["007", "NA", date(2025, 3, 1), time(9), 1],
            [8, "b", date(2025, 3, 13), time(9), 0.5],
        ]
    ),
    "zipped xlsx": zipped(book=workbook(Marks=SHEET)),
}


@pytest.mark.parametrize("form", SAME_LOG)
def test_files_as_people_save_them_read_alike(path, form):
    assert read(path, SAME_LOG[form]) == EVENTS


def test_other_encodings_are_read_when_named(path):
    assert read(path, CLEAN.encode("utf-16"), encoding="utf-16") == EVENTS


def test_lines_are_counted_across_blocks_and_quoted_breaks(path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 10)
    path.write_text(HEADER + 'u,"a\nb\nc",2025-03-01,1\nu,5" disk,2025-03-01,1\n\nu,a,x,1\n' + GOOD)
    file = LogFile(path)
    assert pl.concat(file.events())["item"].to_list() == ["a\nb\nc", '5" disk', "NA"]
    assert [fault[:10] for fault in file.faults] == ["log line 7"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("u,a,2025-03-01T09:00:00Z,NaN", "result 'NaN': must be a finite number"),
        ("u,a,2025-03-01T09:00:00Z,2", "result '2': must be less than or equal to 1"),
        ("u,a,2025-03-01T09:00:00Z,", "result: a review needs a result"),
        ("u,a,2025-02-30T09:00:00Z,1", "timestamp .*: is not a time"),
        ("u,a,1.74E+12,1", "timestamp .*: is not a time"),
        ("u,a,2999-03-01T09:00:00Z,1", "timestamp .*: is over 24 hours ahead"),
        ("u,a,12,1", "timestamp '12': is too small"),
        ("u,a,,1", "timestamp: is required"),
        (",a,2025-03-01T09:00:00Z,1", "user: is required"),
        ("u\0,a,2025-03-01T09:00:00Z,1", "user .*: must not contain a NUL"),
        ("u,a,2025-03-01T09:00:00Z,0,5", "has more cells than the header's 4"),
        ('u,"a,2025-03-01T09:00:00Z,1', "is not valid CSV"),
    ],
)
def test_a_bad_row_is_named_by_line_field_and_cause(path, row, message):
    with pytest.raises(InvalidInputError, match=f"^log:? line 4: {message}"):
        read(path, HEADER + GOOD + "\n" + row + "\n" + GOOD)


def test_a_workbooks_bad_row_has_its_row_number(path):
    with pytest.raises(InvalidInputError, match="line 7: result"):
        read(path, workbook(Marks=[*SHEET, ["u", "a", "2025-03-01", "maybe"]]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("user,item,timestamp,reslt\n", "'reslt' is not a known column; give --column result="),
        ("user,item,timestamp,item\n", "could both be the item"),
        ("user_id,student_id,item,timestamp\n", "choose with --column user="),
        ("user,item,result\nu,a,1\n", "has no times, and forgetting cannot be measured"),
        ("item,timestamp,result\n", "--user"),
        ("user,qid,timestamp,correct\n", "--column item="),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.replace("b", "é").encode("cp1252"), "--encoding"),
        (gzip.compress((HEADER + GOOD * 50).encode())[:-12], "cut short"),
        (zipped(a=CLEAN, b=CLEAN), "holds 2 files"),
        (zipped(a=zipped(b=CLEAN)), "another archive"),
        (written(TYPED.write_parquet)[:-20], "cannot be read as parquet"),
        (workbook(One=SHEET, Two=SHEET), "--sheet"),
        (json.dumps(RECORDS)[:-9], "record 2 is not valid JSON"),
        (json.dumps(RECORDS)[:-1], "cut short"),
        (json.dumps(RECORDS) * 2, "goes on after its array"),
        ("user,item,timestamp,quality\nu,a,2025-03-01,3\n", "has no result column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_cause(path, content, message):
    with pytest.raises(InvalidInputError, match=message):
        read(path, content)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped(log=content)])
def test_archives_have_an_unpacked_size_limit(path, monkeypatch, pack):
    monkeypatch.setattr(unpack, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(InvalidInputError, match="unpacks to over 1 MiB"):
        read(path, pack(b"\n" * (2**20 + 1)))


def test_columns_can_be_named_and_a_user_given(path):
    content = "q,when,ok,feedback\nNA,1740819600,yes,Well done\n"
    columns = {"item": "q", "timestamp": "When", "result": "ok"}
    assert read(path, content, user="007", columns=columns, ignore=["feedback"]) == EVENTS[:1]


def test_a_mark_that_may_be_thousands_or_decimal_needs_a_flag(path):
    content = 'user,item,timestamp,result,duration_ms\nu,a,2025-03-01,1,"1,234"\n'
    with pytest.raises(InvalidInputError, match="--decimal"):
        read(path, content)
    assert read(path, decimal="point")[0]["duration_ms"] == 1234
    assert read(path, decimal="comma")[0]["duration_ms"] == 1


def test_a_table_of_items_may_give_each_tag_a_row(path):
    path.write_text("question_id,skill,group\n007,a,g\n007,b|a,\n8,,\n")
    assert read_items(path, ReadOptions()) == {"007": {"tags": ["a", "b"], "group": "g"}, "8": {}}


def test_a_table_of_tags_trims_their_names_as_the_api_does(path):
    path.write_text('{"tag": "b ", "requires": "a"}\n{"tag": " b", "requires": "c"}\n')
    assert read_list(path, ReadOptions(), "tag", TagBody, print) == {"b": {"requires": ["a", "c"]}}


def test_a_bad_row_in_a_table_of_users_is_named(path):
    path.write_text("user,cohort,Time zone\nu,7b,Europe/Paris\nv,7b,Paris\n")
    with pytest.raises(InvalidInputError, match="line 3: timezone: must be an IANA"):
        read_users(path, ReadOptions())


def test_an_array_is_read_across_blocks(path, monkeypatch):
    monkeypatch.setattr(json_records, "_BLOCK_CHARACTERS", 150)
    assert read(path, json.dumps(RECORDS * 20, indent=1)) == EVENTS * 20


@pytest.mark.parametrize("addressed", [True, False])
def test_a_stray_cell_is_refused_before_room_is_made_for_it(path, addressed):
    def write(file):
        with xlsxwriter.Workbook(file) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, TYPED.columns)
            sheet.write("XFD1048576", 1)

    with zipfile.ZipFile(io.BytesIO(written(write))) as book:
        members = {name: book.read(name) for name in book.namelist()}
    if not addressed:
        members = {name: xml.replace(b' r="XFD1048576"', b"") for name, xml in members.items()}
    with pytest.raises(InvalidInputError, match=r"stray cell .* row 1048576"):
        read(path, zipped(**members))


def test_a_formatted_empty_cell_far_away_does_no_harm(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(CLEAN.splitlines()):
            sheet.write_row(number, 0, line.split(","))
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert read(path) == EVENTS


def test_a_typed_duration_keeps_its_length_whatever_its_name(path):
    TYPED.with_columns(seconds=pl.duration(seconds=4), photo=b"\xff").write_parquet(path)
    assert read(path)[0]["duration_ms"] == 4000
