"""What a person is asked about a table, and where following the advice leads."""

import json

import pytest

from app.errors import InvalidInputError
from app.files import delimited
from app.files.options import ReadOptions
from app.files.read import LogFile
from tests.files.reading import read

TIME = "2025-03-01T09:00:07Z"


def log(columns, *rows):
    lines = (f"u,i{n},{TIME},{row}\n" for n, row in enumerate(rows))
    return f"user,item,timestamp,{columns}\n" + "".join(lines)


def outcomes(path, content=None, **options):
    events = read(path, content, **options)
    return [e.get("result", f"grade {e['grade']}" if "grade" in e else "study") for e in events]


def refusal(path, content=None, **options):
    with pytest.raises(InvalidInputError) as raised:
        read(path, content, **options)
    return "\n".join([str(raised.value), *getattr(raised.value, "__notes__", ())])


def notes(path, content, **options):
    path.write_text(content)
    file = LogFile(path, ReadOptions(**options))
    file.whole()
    return " ".join(file.notes)


@pytest.mark.parametrize("block", [10, 2**20])
@pytest.mark.parametrize("columns", ["grade,points", "rating,score"])
def test_a_games_points_never_overrule_ratings(path, monkeypatch, block, columns):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", block)
    content = log(columns, "good,", "again,0", "good,900", "hard,250")
    assert outcomes(path, content) == ["grade 3", "grade 1", "grade 3", "grade 2"]
    both = "'{1}' and '{0}' disagree about passing, first at line 5".format(*columns.split(","))
    assert both in refusal(path, out_of=900)


def test_numbers_that_may_be_ratings_or_school_years_are_asked_about_beside_points(path):
    message = refusal(path, log("grade,score", "3,85", "3,40"))
    assert "'grade' and 'score' could both be the result" in message
    assert "--out-of" not in message
    assert outcomes(path, ignore=["grade"], out_of=100) == [0.85, 0.4]


def test_outcomes_under_an_unknown_name_are_pointed_out(path):
    message = refusal(path, log("button,points", "Good,900", "Again,0"))
    assert "--column result=button" in message
    assert "--out-of" not in message
    assert outcomes(path, columns={"result": "button"}) == ["grade 3", "grade 1"]


def test_columns_that_disagree_about_passing_are_both_named(path):
    content = log("correct,score,max_score", "1,4,5", "0,1,5", "0,5,5")
    assert "'correct' and 'score' disagree about passing, first at line 4" in notes(path, content)
    assert outcomes(path) == [1, 0, 0]
    assert outcomes(path, ignore=["correct"]) == [0.8, 0.2, 1]
    assert "disagree" not in notes(path, log("result,grade", "1,good", "0,again"))


@pytest.mark.parametrize("column", ["outcome", "rating"])
def test_unknown_words_are_listed_and_can_be_mapped(path, column):
    words = ["correct"] * 500 + ["Missed", "shaky", "timed out", "seen", "tough", "easy"]
    message = refusal(path, log(column, *words))
    assert "'shaky', 'timed out', 'seen', 'tough', as in --result shaky=" in message
    assert "missed" in message
    assert "--skip-invalid" not in message
    told = {"Shaky": "0.5", "timed out": "skip", "seen": "study", "tough": "hard"}
    assert outcomes(path, results=told)[499:] == [1, 0, 0.5, "study", "grade 2", "grade 4"]
    assert "Skipped 1 row whose result is 'timed out'" in notes(
        path, log(column, *words), results=told
    )


def test_words_can_be_mapped_in_a_gradebook(path):
    content = "name,date,Q1 (4)\nu,2025-03-01,3\nv,2025-03-01,half\n"
    assert "--result half=" in refusal(path, content)
    assert outcomes(path, results={"half": "0.5"}) == [0.75, 0.5]


@pytest.mark.parametrize(
    ("bad", "count", "is_advised"),
    [("1,soon", 2, True), ("0,soon", 30, False), ("7,5", 2, False), (",5", 2, False)],
)
def test_skipping_is_advised_only_where_it_cannot_change_the_picture(path, bad, count, is_advised):
    content = log("result,duration_ms", *["1,5", "0,5"] * 150, *[bad] * count)
    assert ("--skip-invalid" in refusal(path, content)) == is_advised


def options_of(time):
    rows = ["a,1,red", "b,0,x", "a,1,blue", "b,0,y", "a,1,blue", "c,1,z", "c,1,z"]
    return "timestamp,user,item,result,option\n" + "".join(f"{time},u,{row}\n" for row in rows)


@pytest.mark.parametrize("block", [10, 2**20])
@pytest.mark.parametrize("time", [TIME, "1740819607"])
def test_rows_that_differ_only_in_unused_columns_are_one_answer(path, monkeypatch, block, time):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", block)
    assert "3 rows as part of an earlier row's answer" in notes(path, options_of(time))
    assert [event["item"] for event in read(path)] == ["a", "b", "c", "c"]
    assert len(read(path, repeats="each")) == 7


@pytest.mark.parametrize("time", ["2025-03-01", "2025-03-01 09:12", "2025-03-01T09:12:00Z"])
def test_such_rows_are_asked_about_where_the_time_has_room_for_several_tries(path, time):
    assert "lines 2 and 4 have the same user" in refusal(path, options_of(time))
    assert [len(read(path, repeats=way)) for way in ("one", "each")] == [4, 7]


def test_an_answer_with_a_row_for_each_skill_has_them_all(path):
    rows = [{"user": "u", "item": "a", "timestamp": TIME, "correct": 1, "skill": s} for s in "xy"]
    assert [event["tags"] for event in read(path, json.dumps(rows))] == ["x|y"]


@pytest.mark.parametrize(
    "content",
    [
        f"{TIME}\tcard-a\tgood\n{TIME}\tcard-b\tagain\n",
        "u,a,1740819600,wrong\nu,b,1740819607,correct\n",
        "student,a,3/14/2025 9:00,1\nstudent,b,3/14/2025 9:01,0\n",
        "17,903,1\n17,904,0\n",
    ],
)
def test_a_missing_header_is_named(path, content):
    assert "seems to have no header" in refusal(path, content)


def test_questions_may_be_headed_by_dates_or_numbers(path):
    for header in ("Wer,2025-03-01,2025-03-08", "Wer,1,2"):
        told = {"columns": {"user": "Wer"}, "date": "2025-03-01", "questions": ["[12]*"]}
        assert outcomes(path, f"{header}\nu,1,0\n", **told) == [1, 0]


def test_all_that_is_missing_is_in_one_message(path):
    message = refusal(path, "who,what,when,how\nu,a,01/02/2025,3\n")
    for name in ("user", "item", "timestamp", "result"):
        assert f"--column {name}=NAME" in message
    assert message.count("who, what, when, how") == 1

    rows = "".join(f"a,01/02/2025,{row}\n" for row in ("3,x", "meh,x", "1,study"))
    message = refusal(path, "card,date,outcome,stage\n" + rows)
    for flag in ("--user", "--time-format", "--pass-from", "--result meh=", "is_study=stage"):
        assert flag in message


def test_duolingos_traces(path):
    content = "p_recall,timestamp,delta,user_id,lexeme_id\n0.5,1362100000,86400,u:a,x\n"
    assert read(path, content) == [
        {"user": "u:a", "item": "x", "time_us": 1362100000_000000, "result": 0.5}
    ]


@pytest.mark.parametrize(
    ("name", "cells"),
    [("grade", ["pass", "fail"]), ("passed", ["true", "false"]), ("was_correct", ["1", "0"])],
)
def test_points_are_never_taken_over_another_kind_of_outcome(path, name, cells):
    message = refusal(path, log(f"points,{name}", f"250,{cells[0]}", f"900,{cells[1]}"))
    assert f"--column result={name}" in message
    assert "--out-of" not in message
    assert f"'points' and '{name}' disagree" in refusal(path, out_of=1000)
    assert outcomes(path, columns={"result": name}) == [1, 0]


@pytest.mark.parametrize(("meant", "result"), [("1", 1), ("0.5", 0.5), ("hard", "grade 2")])
def test_a_word_among_ratings_can_be_given_a_result(path, meant, result):
    content = log("grade,points", "good,900", "shaky,10", "failed,0")
    assert outcomes(path, content, results={"shaky": meant}) == ["grade 3", result, 0]


def test_a_word_for_nothing_is_listed_among_unknown_ones(path):
    assert "'full', 'none'" in refusal(path, log("outcome", "full", "none"))


def test_option_rows_that_differ_in_a_column_that_is_used_are_asked_about(path):
    def options(columns, *rows):
        lines = (f"u,i,{TIME},option-{n},{row}\n" for n, row in enumerate(rows))
        return f"user,item,timestamp,option,{columns}\n" + "".join(lines)

    assert "--repeats one" in refusal(path, options("id,score", "1,1", "2,1", "3,1"))
    assert outcomes(path, repeats="one") == [1]
    assert "keep only the chosen" in refusal(path, options("correct", 0, 1, 0), repeats="one")
    assert outcomes(path, repeats="each") == [0, 1, 0]


@pytest.mark.parametrize(
    "rows",
    ['u,a,"March 14, 2025 9:00 AM",correct\nv,b,"May 1, 2025 9:00 AM",wrong', "u,a\nv,a\nu,b"],
)
def test_a_first_row_of_names_and_words_is_no_header(path, rows):
    assert "seems to have no header" in refusal(path, rows)
