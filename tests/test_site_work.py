"""What an integrator does with a running site: enrolling, teaching, a badge reader, and a proxy in front."""

import ssl
from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import enrol as enrol_recordings
from benchmarks.common import records
from gaitid.service.console.tokens import Tokens
from gaitid.service.lab.demo import free_port
from gaitid.service.lab.simulation.footage import Pass, film
from gaitid.service.lab.simulation.people import random_person
from gaitid.service.lab.simulation.sensors import ThermalSensor
from gaitid.service.lab.simulation.site import CORNER_CAMERA, THERMAL_CAMERA, walkway
from tests.harness import names, wait_for
from tests.receivers import make_certificates
from tests.walks import SILHOUETTE_CAMERA, enrol, record
from tests.web import Client, needs_nginx, nginx

REAL_CAMERA = {"kind": "silhouettes", "fps": 25, "zone": "hall"}
DEAD_CAMERA = {"source": "/dev/video99"}


@pytest.fixture
def open_site(start_service):
    def start(cameras, **sections):
        port = free_port()
        service = start_service(cameras, console_port=port, **sections).ready()
        return service, Client(port, Tokens(Path("gaitid.db")).add("operator", True))

    return start


@pytest.mark.long
def test_four_different_walks_are_enrolled_live_at_two_cameras(open_site):
    rng, fps = np.random.default_rng(7), 20
    person, passes, start_s = random_person(rng), [], 4.0
    for number in range(4):
        passes.append(
            Pass.along(walkway(number % 2 == 0, rng), "", person.on_another_walk(rng), start_s, rng)
        )
        start_s = passes[-1].end_s + 1
    for name, camera in (("side", THERMAL_CAMERA), ("corner", CORNER_CAMERA)):
        np.save(name, [pixels for pixels, _ in film(ThermalSensor(camera), passes, fps)])
    cameras = {
        name: {"source": f"{name}.npy", "fps": fps, "zone": "lobby", "loop": True}
        for name in ("side", "corner")
    }
    service, api = open_site(cameras, zones={"lobby": {"overlap": True}})

    path = "enrolments/" + api("POST", "enrolments", {"person": "Émile", "zone": "lobby", "new": True})["id"]
    wait_for(lambda: api("GET", path)["state"] == "ready")
    (progress,) = api("GET", "enrolments")
    walks = progress["report"]["walks"]
    assert sorted(each["camera"] for each in walks) == ["corner"] * 4 + ["side"] * 4
    assert {each["direction"] for each in walks if each["camera"] == "side"} == {"across"}
    assert "toward" in progress["report"]["missing_directions"]
    saved = [api("POST", f"{path}/save", {"basis": "form 12", "new": True}) for _ in range(2)]
    assert saved[0] == saved[1] and saved[0]["total"] == 8 and api("GET", "enrolments") == []
    wait_for(lambda: service.events(phase="end", person="Émile", cameras=["corner", "side"]))
    assert api("GET", "events?search=EMIL")["events"] and api("GET", "people?search=EMILE")["total"] == 1


@pytest.mark.long
def test_recordings_are_uploaded_for_enrolment(site, store, open_site):
    records("people", "remove", "person-01")
    records("people", "renew", "person-02", "90d")
    _, api = open_site({"door": DEAD_CAMERA})
    for _ in range(40):  # abandoned
        api("POST", "enrolments", {"person": "nobody"})
    for given, folder in (("Ada", "person-01"), ("PERSON-02", "person-02")):
        path = "enrolments/" + api("POST", "enrolments", {"person": given})["id"]
        video = (site / f"enroll/{folder}/walk-1/thermal.mp4").read_bytes()
        assert api.status("POST", f"{path}/recordings?name=../a.mp4", video) == 400
        assert api.status("POST", f"{path}/recordings?name=a.mp4", b"no video") == 400
        assert api("POST", f"{path}/recordings?name=a.mp4", video)["state"] == "ready"
        api("POST", f"{path}/save", {"expires": "never"})
    assert names() == ["Ada", "person-02", "person-03"]
    assert [each["expires"] for each in records("people", "list")] == [None] * 3
    too_large = {"Content-Length": str(101 << 20)}
    assert api.status("POST", f"{path}/recordings?name=a.mp4", b"", **too_large) == 413
    api.token = "wrong"
    assert api.status("POST", f"{path}/recordings?name=a.mp4", b"", **{"Content-Length": str(1 << 20)}) == 413


def real_walks(data, path, walks):
    frames = [np.load(data / f"casia-c/{walk}.npz")["frames"] for walk in walks]
    gap = np.zeros_like(frames[0][:25])
    np.save(
        path,
        255 * (np.concatenate([part for each in frames for part in (gap, each)] + [gap]) > 0).view(np.uint8),
    )
    return path


def test_teaching_and_marking_carry_over_to_other_real_walks(data, open_site):
    gallery = {f"p{n}": [data / f"casia-c/00{n}/fn0{walk}.npz" for walk in (0, 1)] for n in range(1, 7)}
    enrol_recordings(Path("gaitid.db"), gallery, "--kind", "silhouettes", "--fps", 25)
    walks = ["010/fn00", "010/fn01", "002/fn02", "010/fn02", "002/fn03"]
    source = real_walks(data, "hall.npy", walks[:3])
    later = real_walks(data, "later.npy", walks[3:])
    service, api = open_site({"door": {"source": source, **REAL_CAMERA}, "dead": DEAD_CAMERA})
    wait_for(lambda: len(service.events(phase="end")) == 3)
    first, second, own = service.events(phase="end")
    assert [each["person"] for each in (first, second, own)] == [None, None, "p2"]

    api("POST", "lessons", {"tracks": [first["track"], second["track"]], "person": "guest", "new": True})
    api("POST", "lessons", {"tracks": [own["track"]], "person": "p2", "kind": "not"})
    marked, taught = api("GET", "lessons?batches=true")
    assert taught["batch_size"] == 2 and api("GET", f"lessons/{taught['lesson_id']}/walks")[0]["strip"]

    def answers():
        return [each["person"] for each in records("identify", later, "--camera", "door")]

    assert answers() == ["guest", None]
    for lesson in (marked, taught):
        api("DELETE", f"lessons/{lesson['track']}?lesson_id={lesson['lesson_id']}&batch=true")
    assert answers() == [None, "p2"] and api("GET", "lessons") == []
    said = api("GET", "events?phase=end&limit=1")["events"][0]["corrections"]
    assert [(each["change"], each["by"]) for each in said] == [
        ("not", "token operator"),
        ("undone", "token operator"),
    ]


@pytest.mark.long
def test_a_badge_reader_names_people_by_their_number(open_site):
    enrol({"Ada": 0, "Bob": 1})
    records("people", "set", "Ada", "--external-id", "0042")
    records("people", "set", "Bob", "--external-id", "42")
    camera = {"source": record("door.npy", [(0, 0), (30, 0)], 30), "zone": "hall", **SILHOUETTE_CAMERA}
    service, api = open_site({"door": camera, "dead": DEAD_CAMERA})
    wait_for(lambda: len(service.events(phase="end")) == 2)

    def badge(walker, **who):
        return api(
            "POST", "sightings", {"zone": "hall", "time": walker["time"] - 1.5, "within_s": 0.2, **who}
        )

    own, stranger = service.events(phase="end")
    assert badge(own, external_id="0042")["outcome"] == "added"
    assert badge(stranger, person="42")["outcome"] == "waiting"
    assert [(each["person"], each["kind"]) for each in api("GET", "lessons")] == [
        ("Bob", "waiting"),
        ("Ada", "is"),
    ]
    assert api.status("POST", "sightings", {"zone": "hall", "external_id": "Ada"}) == 400


@needs_nginx
@pytest.mark.long
def test_the_api_works_behind_a_tls_proxy_under_the_sites_own_name(open_site):
    enrol({"Ada": 0})
    make_certificates()
    _, direct = open_site({"door": DEAD_CAMERA}, console_url="https://gait.test")
    with nginx(direct.port, has_tls=True, host="gait.test") as port:
        trust = ssl.create_default_context(cafile="ca.pem")
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        api = Client(port, direct.token, trust)
        (person,) = api("GET", "people")["people"]
        api("PATCH", f"people/{person['person_id']}", {"groups": ["staff"]})
        assert (
            next(line for line in api.open("GET", "stream") if line.startswith(b"event"))
            == b"event: health\n"
        )
    assert records("people", "list")[0]["groups"] == ["staff"]
    assert direct.status("GET", "health", Host="other.test") == 400
