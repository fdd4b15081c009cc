"""`gaitid compare`, `gaitid search`, and the protocols that measure them and the papers."""

import csv
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.common import gaitid, records
from gaitid.service.lab.evaluation.comparison import cllr
from gaitid.service.lab.evaluation.listing import entries_of
from gaitid.service.operations import searching
from gaitid.workers.common.errors import InputError
from gaitid.workers.matching.comparison import log_ratio
from gaitid.workers.matching.model import summary_of
from gaitid.workers.vision.silhouette.volume import unpack
from tests.harness import assert_refused
from tests.walks import MODEL, cycle, described, record

READY_MADE = ("--kind", "silhouettes", "--fps", 18)


def record_from(path, person, number, view_deg):
    strides = np.tile(unpack(cycle(person, number, view_deg).silhouettes), (3, 1, 1))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.save(path, 255 * np.pad(strides, ((0, 0), (0, 0), (10, 10))))
    return path


@given(st.integers(0, 5), st.integers(0, 5), st.booleans())
def test_the_ratio_is_the_same_both_ways_and_highest_for_the_same_person(one, other, is_video):
    a, b, own = (summary_of(described(*each)) for each in ((one, 0), (other, 1), (one, 1)))
    log = log_ratio(MODEL, a, b, None, is_video)
    assert log == pytest.approx(log_ratio(MODEL, b, a, None, is_video), abs=1e-3)
    assert log <= log_ratio(MODEL, a, own, None, is_video)


def test_cllr_is_one_for_ratios_that_say_nothing():
    assert cllr(np.zeros(3), np.zeros(5)) == pytest.approx(1)
    assert cllr(np.log([3.0]), np.log([1 / 3])) == pytest.approx(math.log2(4 / 3))


def test_compare_gives_a_ratio_a_report_and_says_when_it_cannot_tell():
    first = record_from("<b>first.npy", 0, 0, 90)
    for person in range(16):
        for number in (1, 2):
            record_from(f"others/{person}/{number}.npy", person, number, 90)
    options = (*READY_MADE, "--reference", "others", "--report", "report.html")
    (same,), (different,) = (records("compare", first, f"others/{each}/1.npy", *options) for each in (0, 1))
    assert same["interval"][0] < same["likelihood_ratio"] < same["interval"][1]
    assert different["likelihood_ratio"] < 1 < same["likelihood_ratio"] and same["uses_reference"]
    page = Path("report.html").read_text()
    assert page.count("data:image/png") == 4 and "&lt;b&gt;first.npy" in page and "two people" in page
    (across,) = records("compare", first, record_from("front.npy", 0, 1, 0), *READY_MADE)
    assert (across["can_tell"], across["likelihood_ratio"]) == (False, 1) and "apart" in across["doubts"][0]
    assert not Path("gaitid.db").exists()


@pytest.mark.long
def test_search_ranks_every_walk_and_goes_on_past_a_bad_file():
    record("a.npy", [(person, 1) for person in range(5)])
    record("b.npy", [(person, 1) for person in range(5, 10)])
    Path("broken.mp4").write_text("no video")
    query = record("query.npy", [(7, 0)])
    hits = records(
        "search", query, "a.npy", "b.npy", *READY_MADE, "--thumbnails", "found", "--report", "found.html"
    )
    assert len(hits) == 10 and (hits[0]["recording"], hits[0]["track"]) == ("b.npy", 3)
    assert (
        Path(hits[0]["thumbnail"]).stat().st_mode & 0o077 == 0
        and "image/jpeg" in Path("found.html").read_text()
    )
    result = gaitid("search", query, "broken.mp4", "b.npy", *READY_MADE, "--top", 1)
    assert result.returncode == 2 and "broken.mp4" in result.stderr and "b.npy" in result.stdout


@pytest.mark.long
def test_a_track_picks_one_walker_from_a_crowd(site, store):
    crowd, alone = site / "lobby/thermal.mp4", site / "enroll/person-03/walk-1/thermal.mp4"
    assert_refused(gaitid("compare", crowd, alone), "two people", "--track")
    track = records("search", alone, crowd)[0]["track"]
    assert records("compare", crowd, alone, "--track", track)[0]["likelihood_ratio"] > 1
    assert_refused(gaitid("enroll", "person-03", crowd, "--track", 99), "track 99", str(track))
    assert records("enroll", "person-03", crowd, "--track", track)[0]["added"] == 1


@pytest.mark.long
def test_a_video_that_is_read_in_pieces_gives_each_track_once(site, monkeypatch):
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        site / "lobby/thermal.mp4",
        "-g",
        "30",
        "-preset",
        "ultrafast",
        "long.mp4",
    ]
    subprocess.run(command, check=True)
    reader = searching.Reader({}, None, with_snapshots=False)
    whole = reader.read(searching.Piece(Path("long.mp4"))).candidates
    monkeypatch.setattr(searching, "_PIECE_S", whole[1].start_s)
    pieces = list(searching.pieces_of([Path("long.mp4")], {}))
    found = searching.gathered(pieces, map(reader.read, pieces), lambda _: None).candidates
    assert len(pieces) > 1 and len(whole) == 4
    assert sorted(each.end_s for each in found) == pytest.approx(
        sorted(each.end_s for each in whole), abs=0.3
    )


def test_evaluate_takes_a_list_and_writes_its_scores():
    rows = [
        f"{record_from(f'{person}-{number}-{view}.npy', person, number, view)};={person};{view}"
        for person in range(3)
        for number in range(2)
        for view in (72, 90)
    ]
    Path("list.csv").write_text("Our walks\r\n\r\nPath;Person;View\r\n" + "\r\n".join(rows), "utf-8-sig")
    (result,) = records("evaluate", "cross-view", "list.csv", "--fps", 18, "--scores", "scores.csv")
    scores = list(csv.DictReader(Path("scores.csv").read_text().splitlines()))
    assert result["rank1"] == {"all": 100} and len(scores) == 12
    people = ["'=0", "'=1", "'=2"]
    assert all(max(people, key=lambda each: float(row[each])) == row["person"] for row in scores)
    Path("list.csv").write_text("path,person,view\n0-0-90.npy,a,side")
    with pytest.raises(InputError, match=r"line 2.*degrees"):
        entries_of(Path("list.csv"), None)


def test_a_list_means_the_same_with_a_no_break_space_or_an_exponent():
    Path("a.npy").touch()
    Path("list.csv").write_text(
        "path,person,view\na.npy,Zoë 1,90\na.npy,Zoë\N{NO-BREAK SPACE}1,9.0E+01", "utf-8"
    )
    plain, odd = entries_of(Path("list.csv"), None)
    assert plain == odd


def test_the_ratios_on_real_walks(data):
    casia = records("evaluate", "comparison", data / "casia-b", "--people", "51-74", "--views", 90)
    costs = {each["walks"]: each["cllr"] for each in casia}
    assert costs["nm"] <= 0.25 and costs["cl"] <= 0.6
    assert (
        max(each["cllr"] for each in records("evaluate", "comparison", data / "kth", "--people", "7-12")) < 1
    )


def test_a_transformation_helps_across_views(data):
    rows = records("evaluate", "vtm", data / "casia-b", "--people", "21-26", "--train", "1-12")
    none, one, _, two = (each["verification"] for each in rows)
    assert none < one < two
