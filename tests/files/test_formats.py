import pytest

from app.errors import InvalidInputError
from app.files import delimited
from app.files.read import LogFile
from tests.files.reading import read

MARCH_FIRST = 1740787200_000000


def marks(events):
    return {(event["user"], event["item"]): event["result"] for event in events}


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Student,Date,Q1 (4),Q2/10,Total\n007,2025-03-01,3E+00,,3\n8,2025-03-01,0,10,10\n", {}),
        (
            "Class 7b\nName;Grade;Q1;Q2;Comment\nMax;;4;10;\nDate;;2025-03-01;2025-03-01;\n"
            "007;3;3,0;absent;off sick\n8;3;0;10;\nAverage;;1,5;10;\n",
            {},
        ),
        ("pupil,Q1,Q2\n007,3/4,-\n8,wrong,100%\n", {"date": "2025-03-01", "questions": ["q?"]}),
        (
            "pupil,date,Q1,Q2 [out of 10]\n007,2025-03-01,3,\n8,2025-03-01,0,10\n",
            {"out_of": 4, "questions": ["Q*"]},
        ),
        (
            "Email,Date,try,Q1,Q1 Score,Q1 Max Points,Q2,Q2 - Max Points,Total Score,Max Total\n"
            "007,2025-03-01,1,1,3,4,,10,3,14\n8,2025-03-01,1,0,0,4,10,10,10,14\n",
            {},
        ),
    ],
)
def test_gradebooks(path, content, options):
    events = read(path, content, **options)
    assert marks(events) == {("007", "Q1"): 0.75, ("8", "Q1"): 0, ("8", "Q2"): 1}
    assert {event["time_us"] for event in events} == {MARCH_FIRST}
    assert not any("grade" in event for event in events)


def test_pupils_are_told_from_each_other_and_from_labels(path):
    content = (
        'Topic:,Fractions,Date:,2025-03-14\nSurname,Name,Date,Gender,Test,"Q1\n(10)"\n'
        "A,Max,2025-03-01,F,4,8\nB,Max,2025-03-01,F,2,\n,Highest,,,4,8\n"
    )
    found = marks(read(path, content, out_of=4, questions=["Test", "Q*"]))
    assert found == {("Max A", "Test"): 1, ("Max A", "Q1"): 0.8, ("Max B", "Test"): 0.5}


def test_a_gradebooks_questions_belong_to_their_test(path):
    content = "student,test,date,Q1\nu,One,2025-03-01,correct\nu,Two,2025-03-02,wrong\n"
    assert marks(read(path, content)) == {("u", "One/Q1"): 1, ("u", "Two/Q1"): 0}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("student,date,Key Version,Q1\nu,2025-03-01,1,1\n", "(?s)Key Version, Q1.* --questions"),
        ("student,date,Exam (2024),Half of 1?\nu,2025-03-01,60,1/2\n", "--questions"),
        ("student,date,Q1 (2),Q2\nu,2025-03-01,1,1\n", "whether Q2 hold marks"),
        ("Timestamp,Email,Score,Simplify 0x/4\n2025-03-01,u,0 / 1,0\n", "only each pupil's total"),
        ("who,date,Q1 (2)\nu,2025-03-01,1\n", "no column of pupils"),
        ("name,date,Q1/1,Q2/1\nu,2025-03-01,2,2\nv,2025-03-01,2,2\n", "has 2 bad rows"),
        ("student,date,Q1 (2)\nu,2025-03-01,3\n", r"line 2: Q1 \(2\): .* above the maximum of 2"),
        ("student,Q1/1\nu,1\n", "--date"),
        ("name,Q1\nu,1\nMax,1\n", "line 3: 'Max' could be a pupil"),
        ("name,Q1 (10)\nMax,3\nu,3\n", "another maximum"),
        ("name,date,Q1/1\nu,2025-03-01,1\nu,2025-03-01,0\n", "line 3: .* an id of their own"),
        ("name,Spelling (1),Spelling (2)\nu,1,1\n", "two columns are named"),
        ("name,Q1 (10)\nu,0.8\n", "seems to hold shares"),
        ("user_id,word,timestamp,is_correct\nu,a,2025-03-01,1\n", "--column item="),
        ("student,date,quiz,score,max\nu,2025-03-01,a,1,1\n", "--column item="),
    ],
)
def test_a_gradebook_is_not_guessed_at(path, content, message):
    with pytest.raises(InvalidInputError, match=message):
        read(path, content)


def test_named_questions_need_a_maximum_for_marks_above_one(path):
    with pytest.raises(InvalidInputError, match="'Q1' has marks above 1 but no maximum"):
        read(path, "student,date,Q1\nu,2025-03-01,3\n", questions=["Q*"])


def test_each_assignment_may_have_its_own_maximum_and_time(path):
    content = "Name,HW1,HW1 - Max Points,HW1 - Submission Time\nu,3,4,2025-02-28 16:00:00 -0800\n"
    assert read(path, content) == [
        {"user": "u", "item": "HW1", "time_us": MARCH_FIRST, "result": 0.75}
    ]


def test_ratings_from_0_to_5_are_never_steered_to_shares(path):
    content = "timestamp,object_id,grade\n" + "".join(f"2025-03-01,a,{n}\n" for n in (0, 1, 2, 5))
    with pytest.raises(InvalidInputError, match="Where does passing start") as refusal:
        read(path, content, user="u")
    assert "--out-of" not in str(refusal.value)
    assert [e["result"] for e in read(path, user="u", pass_from=2)] == [0, 0, 1, 1]


def trials(path, column, *rows, **options):
    content = f"user,item,timestamp,correct,{column}\n" + "".join(
        f"u,a,2025-03-01,{r}\n" for r in rows
    )
    return [event.get("result", event.get("quiz_type")) for event in read(path, content, **options)]


def test_study_rows_are_not_answers(path):
    meant = ["study", 0, 1]
    assert trials(path, "Trial Type", "TRUE,Study", "FALSE,test", "TRUE,test") == meant
    assert trials(path, "is_study", "1,yes", "0,no", "1,") == meant
    assert trials(path, "x", "1,study", "0,drill", "1,drill", columns={"is_study": "x"}) == meant
    assert trials(path, "mode", "0,study", "1,study", ignore=["mode"]) == [0, 1]


@pytest.mark.parametrize(("column", "second"), [("condition", "0,test"), ("mode", "0,study")])
def test_rows_that_may_be_study_are_asked_about(path, column, second):
    with pytest.raises(InvalidInputError, match=f"--column is_study={column} .* --ignore"):
        trials(path, column, "1,study", second)


def grades(path, header, *rows, **options):
    content = f"{header}\n" + "".join(f"{row[0]},a,2025-03-01,{row[1:]}\n" for row in rows)
    return [event.get("grade") for event in read(path, content, **options)]


@pytest.mark.parametrize(
    "header", ["user,item,timestamp,result,grade", "student,question,date,correct,Grade"]
)
@pytest.mark.parametrize(
    "rows",
    [
        ["u1,3", "u0,3", "v1,4"],
        ["u0,1", "u1,1"],
        ["u0,1", "u1,1", "u0,2", "u1,2"],
        ["u1,7", "v0,8"],
        ["u1,A", "u0,F"],
        ["u1,85", "u0,2"],
    ],
)
def test_school_years_and_marks_are_never_ratings(path, header, rows):
    assert grades(path, header, *rows, repeats="each") == [None] * len(rows)


@pytest.mark.parametrize("rows", [["u3", "u2"], ["u85", "u3"]])
def test_a_grade_that_may_be_the_mark_itself_needs_a_flag(path, rows):
    with pytest.raises(InvalidInputError, match="--pass-from"):
        grades(path, "student,question,date,grade", *rows)


def test_ratings_are_read_when_the_file_or_the_person_shows_it(path):
    assert grades(path, "user,item,timestamp,grade", "u3", "u1") == [3, 1]
    assert grades(path, "student,question,date,grade", "uGood", "uagain") == [3, 1]
    assert grades(path, "student,question,date,correct,grade", "u1,3", "u0,1") == [3, 1]
    assert grades(path, "student,question,date,grade", "u3", columns={"grade": "grade"}) == [3]


def test_cerego(path):
    content = ",user,item,timestamp,quiz_type,result\n0,1,9,2025-03-01 00:00:00,study,\n"
    assert read(path, content) == [
        {"user": "1", "item": "9", "time_us": MARCH_FIRST, "quiz_type": "study"}
    ]


def test_an_fsrs_log_without_its_manual_entries(path):
    content = (
        "card_id,review_time,review_rating,review_state,review_duration\n"
        "5,1740787200000,2,0,900\n5,1740787300000,0,2,0\n"
    )
    assert read(path, content, user="u") == [
        {"user": "u", "item": "5", "time_us": MARCH_FIRST, "grade": 2, "duration_ms": 900}
    ]


def test_a_history_that_starts_part_way_is_not_taken_for_new(path):
    content = (
        "card_id,review_time,review_rating,review_state\n"
        "a,2025-03-09,3,2\nb,2025-03-02,3,2\nb,2025-03-01,3,0\na,2025-03-04,1,2\n"
    )
    [learnt] = [event for event in read(path, content, user="u") if "action" in event]
    due_us = MARCH_FIRST + 3 * 86_400 * 10**6
    assert learnt == {
        "user": "u",
        "item": "a",
        "time_us": MARCH_FIRST,
        "action": "reschedule",
        "due_us": due_us,
    }


@pytest.mark.parametrize("block", [10, 2**20])
def test_datashops_quotes_samples_and_unknown_attempts(path, monkeypatch, block):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", block)
    steps = [
        ("All", '"x', "correct"), ("All", "y", "unknown"), ("All", 'z"', "incorrect"),
        ("All", '"1, ""2"""', "study"), ("Some", '"x', "correct"), ("Some", '"w"', "hint"),
    ]  # fmt: skip
    header = "Sample\tAnon Student Id\tProblem Name\tStep Name\tStep End Time\tFirst Attempt\n"
    path.write_text(header + "".join("{}\ts\tP\t{}\t2025-03-01\t{}\n".format(*s) for s in steps))
    file = LogFile(path)
    found = file.whole().select("item", "result").rows()
    assert found == [('P / "x', 1), ('P / z"', 0), ('P / 1, "2"', None), ('P / "w"', 0)]
    assert file.skipped_count == 1


def test_datashop(path):
    header = "Row,Anon Student Id,Problem Name,Step Name,First Transaction Time,Step Duration (sec)"
    content = (
        f"{header},First Attempt,KC (Default),KC (Unique-step)\n"
        "1,s,P,S1,2025-03-01 00:00:00.0,1.5,correct,add~~abs|x|,k1\n"
        f"2,s,P,{'x' * 300},2025-03-01 00:00:00.0,.,hint,,k2\n"
    )
    first, second = read(path, content.replace(",", "\t"))
    assert first == {
        "user": "s",
        "item": "P / S1",
        "time_us": MARCH_FIRST,
        "result": 1,
        "duration_ms": 1500,
        "tags": "add|abs/x/",
    }
    assert (second["result"], len(second["item"])) == (0, 255)


def test_riiid_gives_each_bundle_its_own_duration_and_feedback(tmp_path):
    (tmp_path / "train.csv").write_text(
        "row_id,timestamp,user_id,content_id,content_type_id,task_container_id,user_answer,"
        "answered_correctly,prior_question_elapsed_time,prior_question_had_explanation\n"
        "4,9000,u,3,0,3,1,1,7000.0,True\n"
        "0,0,u,1,0,0,1,1,,\n"
        "1,2000,u,2,0,1,1,0,5000.0,False\n"
        "2,2000,u,1,0,1,1,1,5000.0,False\n"
        "3,4000,u,1,1,2,-1,-1,,False\n"
    )
    with pytest.raises(InvalidInputError, match=r"needs questions\.csv"):
        read(tmp_path)
    (tmp_path / "questions.csv").write_text("question_id,bundle_id,tags\n1,1,51 13\n2,1,\n3,3,9\n")
    (tmp_path / "lectures.csv").write_text("lecture_id,tag,part\n1,77,5\n")
    fields = ("item", "result", "duration_ms", "feedback", "tags")
    assert [tuple(map(event.get, fields)) for event in read(tmp_path)] == [
        ("question-3", 1, None, None, "9"),
        ("question-1", 1, 5000, False, "51|13"),
        ("question-2", 0, 7000, True, None),
        ("question-1", 1, 7000, True, "51|13"),
        ("lecture-1", None, None, None, "77"),
    ]
