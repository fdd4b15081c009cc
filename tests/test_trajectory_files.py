from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import a_stage, records
from gaitid.workers.bus.messages import HeadPoint, SourceEnd, TrackEnd
from gaitid.workers.capture.trajectories import read_trajectory
from gaitid.workers.common.errors import InputError
from tests.scenes import of_type
from tests.test_head_kernels import textbook_walk

WALK = textbook_walk(np.arange(150) / 30).round(4)


def as_csv(samples):
    return "t,x,y,z\n" + "".join(",".join(f"{value:.4f}" for value in row) + "\n" for row in samples)


def read(text):
    Path("walk.csv").write_text(text, newline="")
    return read_trajectory(Path("walk.csv"))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").upper(),
        lambda text: "\ufeffHead, Tuesday,,\n\n" + text.replace("\n", "\r\n,,,\r\n"),
        lambda text: text.replace("t,x,y,z", '"Time (s)", X (m), Y (m), Z (m)'),
        lambda text: text + "5.0,0,0,0\n",
    ],
)
def test_as_spreadsheets_save_it(saved):
    assert np.array_equal(read(saved(as_csv(WALK))), WALK)


@pytest.mark.parametrize(
    "missing",
    ["", "n/a", "N/A", "NA", "n.a.", "<NA>", "NaN", "None", "NULL", "-", "\N{EM DASH}", "#N/A", "#DIV/0!"],
)
@pytest.mark.parametrize("column", range(4))
def test_a_missing_value_costs_only_its_row(missing, column):
    rows = [line.split(",") for line in as_csv(WALK).splitlines()]
    rows[41][column] = missing
    assert np.array_equal(read("\n".join(map(",".join, rows))), np.delete(WALK, 40, axis=0))


def test_a_track_ends_with_a_reason_only_if_it_gave_no_stride():
    stage = a_stage(kind="trajectory")
    walks = WALK, WALK[:20] + np.array([20, 0, 0, 0])
    points = [HeadPoint("a", time_s, 0, tuple(place)) for time_s, *place in np.concatenate(walks).tolist()]
    messages = [message for each in (*points, SourceEnd("a", 30)) for message in stage.process(each)]
    assert [end.reason for end in of_type(messages, TrackEnd)] == ["", "too short"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (as_csv(WALK * [1, 1000, 1000, 1000]), "not millimetres"),
        (as_csv(WALK * [1000, 1, 1, 1]), "t must be in seconds"),
        (as_csv(WALK[:, [0, 2, 3, 1]]), "up axis"),
        (as_csv(WALK[:, [0, 1, 3, 2]] + [0, 0, 0, 1.6]), "up axis"),
        (as_csv(WALK * [1, 1, 1, -1]), "z up"),
        (as_csv(WALK).replace(".", ","), "line 2: more cells"),
        (as_csv(WALK) + "6,1,oops,2\n", "line 152"),
        ("1,2,3,4\n", "no header"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_doubtful_file_gets_a_message(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


@pytest.mark.long
def test_one_enrolled_walk_is_enough_to_tell_its_owner_from_a_stranger():
    for name, samples in {
        "a": WALK,
        "b": WALK + np.array([0, 1, 2, 0.002]),
        "c": WALK * [1.1, 1, 1, 0.95],
    }.items():
        Path(f"{name}.csv").write_text(as_csv(samples))
    records("enroll", "somebody", "a.csv")
    assert [event["person"] for event in records("identify", "b.csv", "c.csv")] == ["somebody", None]


def test_real_trajectories(data):
    assert records("evaluate", "trajectories", data / "gist", "--repeats", 20)[0]["rank1"]["gaitid"] >= 96
    for person in (data / "cmu-heads").iterdir():
        records("enroll", person.name, *person.glob("walk-*"))
    turns = records("identify", *data.glob("cmu-heads/016/turn-*"))
    assert sum(event["candidates"][0]["person"] == "016" for event in turns if event["candidates"]) >= 14
    assert {event["person"] for event in turns} <= {"016", None}
