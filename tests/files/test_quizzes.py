import pytest

from app.errors import ConflictError, InvalidInputError
from app.events.times import parse_time
from app.files.options import ReadOptions
from app.service.ingest.importing import import_events, open_log
from app.store.catalog.items import all_names
from tests.files.reading import read
from tests.files.test_tables import workbook

MOODLE = "Last name,First name,Email address,Status,Started,Completed,Duration,Grade/3.00"


def answers(events):
    return [(event["user"], event["item"], event["result"]) for event in events]


def test_canvas(path):
    content = (
        "name,id,section,section_id,submitted,attempt,11: Read this,0.0,12: 3 - 2?,2.0,"
        '"13: Why, then?",2.0,n correct,n incorrect,score\n'
        "Kim,1,A,5,2025-03-01 10:00:00 UTC,2,,0,1,2.0,Because,2.5,2,0,4.5\n"
        "Kim,2,A,5,2025-03-01 10:05:00 UTC,1,,0,2,0.5,,,0,1,0.5\n"
        ",,,,2025-03-01 10:09:00 UTC,1,,0,1,2.0,,,1,0,2\n"
    )
    assert answers(read(path, content)) == [
        ("1", "canvas-12", 1),
        ("1", "canvas-13", 1),
        ("2", "canvas-12", 0.25),
    ]
    with pytest.raises(InvalidInputError, match="line 2: canvas-13: has no maximum"):
        read(path, content.replace('then?",2.0', 'then?",#REF!'))


@pytest.mark.parametrize(
    "header",
    [MOODLE, "Nom,Prénom,Adresse de courriel,État,Commencé le,Terminé,Temps utilisé,Note/3.00"],
)
def test_moodle(tmp_path, header):
    content = (
        f"{header},Q. 1 /1.00,Q. 2 /2.00\n"
        "A,Student,a@x.org,Finished,1 March 2025  1:04 PM,1 March 2025  1:04 PM,9 secs,2,1,1\n"
        "A,Student,a@x.org,Finished,1 March 2025  1:00 PM,1 March 2025  1:04 PM,4 mins,0,-0.25,-\n"
        "B,Two,b@x.org,Finished,1 March 2025  2:00 PM,1 March 2025  2:04 PM,4 mins,-,1,"
        "Requires grading\n"
        "C,Three,c@x.org,In progress,1 March 2025  2:00 PM,-,-,-,1.00,-\n"
        "Overall average,,,,,,,1.00,0.58,1\n"
    )
    events = read(tmp_path / "BIO-Cells-grades (2).csv", content)
    assert answers(events) == [
        ("a@x.org", "BIO-Cells/Q. 1", 0),
        ("b@x.org", "BIO-Cells/Q. 1", 1),
        ("a@x.org", "BIO-Cells/Q. 1", 1),
        ("a@x.org", "BIO-Cells/Q. 2", 0.5),
    ]
    assert events[0]["time_us"] == parse_time("2025-03-01T13:04:00Z")


@pytest.mark.parametrize(
    ("mark", "sent"),
    [
        ("Score", "9:15:02 AM GMT+1"),
        ("Score", "3:15:02 AM EST"),
        ("Puntuación", "1:45:02 p. m. GMT+5:30"),
    ],
)
def test_google_forms(path, mark, sent):
    asked = ["Name", "Which?", "Which?", "Grid [Row 1]", "Essay"]
    header = "".join(f",{each},{each} [{mark}],{each} [Feedback]" for each in asked)
    content = (
        f"Timestamp,Total score{header}\n2025/03/13 {sent},2.50 / 9,"
        "Kim,-- / 0,,1,0.00 / 1,,0,1.00 / 1,,1/2,1.50 / 2,Close,Because,-- / 5,\n"
    )
    events = read(path, content, quiz="T1")
    assert answers(events) == [
        ("Kim", "T1/Which?", 0),
        ("Kim", "T1/Which? (2)", 1),
        ("Kim", "T1/Grid [Row 1]", 0.75),
    ]
    assert events[0]["time_us"] == parse_time("2025-03-13T08:15:02Z")


def test_moodles_workbook_with_a_negative_mark_and_an_attempt_in_progress(path):
    who, time = ["A", "B", "a@x.org"], "1 March 2025  1:04 PM"
    rows = [
        [*MOODLE.split(","), "Q. 1 /1.00", "Q. 2 /2.00"],
        [*who, "Finished", time, time, "9 secs", "1.75", "'-0.25", "2.00"],
        [*who, "In progress", time, "'-", "'-", "'-", "1.00", "'-"],
    ]
    assert [event["result"] for event in read(path, workbook(Grades=rows))] == [0, 1]


@pytest.mark.parametrize(
    ("own", "points"),
    [
        ("ID,Start time,Completion time,Email,Name,Total points", "Points - "),
        ("Id,Hora de inicio,Hora de finalización,Correo,Nombre,Total de puntos", "Puntos: "),
    ],
)
@pytest.mark.parametrize("signed_in", [True, False])
def test_microsoft_forms(tmp_path, own, points, signed_in):
    asked = ["Full name", "Which?", "Why?", "Enjoyed it?", "Hardest?"]
    content = own + "".join(f",{each},{points}{each},Feedback - {each}" for each in asked) + "\n"
    for name, marks in (("kim", "1,2,,So,1,"), ("lee", "2,0,,So,4,")):
        who = f"{name}@x.org,{name}" if signed_in else "anonymous,"
        content += f"1,3/14/25 9:00:05,3/14/25 9:06:10,{who},3,{name},0,,{marks},Yes,,,7,0,\n"
    events = read(tmp_path / "Cells(1-2).csv", content)
    assert [event["user"] for event in events[::3]] == [
        name + "@x.org" * signed_in for name in ("kim", "lee")
    ]
    assert [event["item"] for event in events[:3]] == [f"Cells/{asked[n]}" for n in (1, 2, 4)]
    assert [event["result"] for event in events] == [1, 0.25, 0, 0, 1, 0]
    assert events[0]["time_us"] == parse_time("2025-03-14T09:06:10Z")


def test_brightspace(tmp_path):
    content = (
        "Org Defined ID,Username,Attempt #,Attempt Start,Attempt End,Section #,Q #,Q Title,Q Text,"
        "Answer,Answer Match,Score,Out Of\n"
    )
    ended = "3/14/2025 9:00,3/14/2025 9:12"
    for attempt, questions in {
        f"kim,1,{ended}": ["1,,Red?,2", "2,,Pick one,0", "3,,Pick one,1", "4,Essay,Why?,"],
        "kim,2,3/14/2025 9:12,3/14/2025 9:12": ["1,,Red?,2"],
        f"lee,1,{ended}": ["4,,Red?,0", "2,,Pick one,2"],
        "sam,1,3/14/2025 9:00,": ["1,,Red?,0"],
    }.items():
        for question, _, score in (each.rpartition(",") for each in questions):
            content += "".join(f",{attempt},,{question},{o},Checked,{score},2\n" for o in "abc")
    path = tmp_path / "Cells - Attempt Details.csv"
    assert answers(read(path, content)) == [
        ("kim", "Cells/Red?", 1),
        ("kim", "Cells/Pick one Q2", 0),
        ("kim", "Cells/Pick one Q3", 0.5),
        ("lee", "Cells/Red?", 0),
        ("lee", "Cells/Pick one Q2", 1),
        ("kim", "Cells/Red?", 1),
    ]
    with pytest.raises(InvalidInputError, match="'0 or 2' is not a mark"):
        read(path, content.replace("a,Checked,2", "a,Checked,0", 1))


@pytest.fixture
def load(service, tmp_path):
    def loaded(name, content, same_quiz=False, **options):
        (tmp_path / name).write_text(content)
        file = open_log(service, tmp_path / name, ReadOptions(**options))
        counts = import_events(service, file, same_quiz=same_quiz)[:2]
        with service.database.read() as connection:
            return *counts, sorted(all_names(connection).values())

    return loaded


def moodle(**marks_by_day):
    row = "A,B,a@x.org,Finished,{0} March 2025 9:00,{0} March 2025 9:04,4 mins,{1},{1}\n"
    rows = (row.format(day[1:], mark) for day, mark in marks_by_day.items())
    return f"{MOODLE},Q. 1 /3.00\n" + "".join(rows)


def test_a_quiz_is_known_by_its_attempts_whatever_its_file_is_called(load):
    assert load("grades.csv", moodle(d1=3)) == (1, 0, ["grades/Q. 1"])
    assert load("later.csv", moodle(d1=3, d2=0)) == (1, 1, ["grades/Q. 1"])
    with pytest.raises(InvalidInputError, match="--quiz 'grades' --replace"):
        load("regraded.csv", moodle(d1=2))
    with pytest.raises(InvalidInputError, match="does not name its quiz"):
        load("grades.csv", moodle(d3=3))
    assert load("other.csv", moodle(d3=3)) == (1, 0, ["grades/Q. 1", "other/Q. 1"])


def test_two_gradebooks_share_numbered_questions_only_when_told(load):
    sheet = "student,date,Q1 (2)\nu,2025-03-0{},{}\n".format
    assert load("a.csv", sheet(1, 2)) == (1, 0, ["Q1"])
    assert load("a.csv", sheet(1, 2)) == (0, 1, ["Q1"])
    with pytest.raises(ConflictError, match="another quiz, give --quiz NAME"):
        load("b.csv", sheet(1, 0))
    with pytest.raises(InvalidInputError, match=r"--quiz NAME.* --same-quiz"):
        load("b.csv", sheet(2, 0))
    assert load("b.csv", sheet(2, 0), same_quiz=True) == (1, 0, ["Q1"])
    assert load("c.csv", sheet(3, 0), quiz="C") == (1, 0, ["C/Q1", "Q1"])


def test_brightspace_keeps_apart_the_users_of_a_column_that_is_named(tmp_path):
    content = "Pupil,Attempt #,Attempt End,Q #,Q Text,Answer,Score,Out Of\n" + "".join(
        f"{name},1,3/14/2025 9:12,1,Red?,{option},{score},1\n"
        for name, score in (("kim", 1), ("lee", 0))
        for option in "ab"
    )
    events = read(tmp_path / "Cells.csv", content, columns={"user": "Pupil"})
    assert answers(events) == [("kim", "Cells/Red?", 1), ("lee", "Cells/Red?", 0)]


def test_the_question_that_names_the_user_is_no_item(tmp_path):
    content = (
        "ID,Start time,Completion time,Email,Who?,Points - Who?,Red?,Points - Red?\n"
        "1,3/14/25 9:00:05,3/14/25 9:06:10,anonymous,kim,0,yes,1\n"
    )
    events = read(tmp_path / "Cells.csv", content, columns={"user": "Who?"})
    assert answers(events) == [("kim", "Cells/Red?", 1)]
