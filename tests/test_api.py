import json
from datetime import datetime
from pathlib import Path

import pytest

from benchmarks.common import records
from gaitid.service.console.api import ROUTES
from gaitid.service.console.openapi import openapi
from gaitid.service.console.tokens import Tokens
from gaitid.service.lab.demo import free_port
from tests.harness import wait_for
from tests.walks import SILHOUETTE_CAMERA, enrol, record
from tests.web import Client, needs_nginx, nginx


def test_the_openapi_file_is_the_codes():
    assert json.loads((Path(__file__).parents[1] / "docs/openapi.json").read_text()) == json.loads(
        json.dumps(openapi())
    )


@pytest.mark.long
def test_the_api_is_guarded_and_does_what_the_commands_do(start_service):
    enrol({"resident": 0, "other": 1})
    port, tokens = free_port(), Tokens(Path("gaitid.db"))
    camera = {
        "source": record("door.npy", [(0, 0), (30, 0)], 30),
        "loop": True,
        **SILHOUETTE_CAMERA,
        "fps": 24,
    }
    service = start_service({"door": camera}, console_port=port).ready()
    secret = records("tokens", "add", "operator", "--write")[0]["token"]
    api, reader, nobody = Client(port, secret), Client(port, tokens.add("display", False)), Client(port, None)
    stream = reader.open("GET", "stream?since=0")

    for route in ROUTES:
        path = route.path[1:].replace("{", "").replace("}", "")
        assert (
            nobody.status(route.method, path) == nobody.status(route.method, f"{path}?token={secret}") == 401
        )
        assert nobody.status(route.method, path, Cookie=f"token={secret}") == 401
        assert not route.needs_write or reader.status(route.method, path) == 403
    assert nobody.status("GET", f"health?token={reader.token}") == 200
    assert api.status("GET", "health", Host="example.org") == 400
    preflight = nobody.open(
        "OPTIONS", "lessons", Origin="http://127.0.0.1:1", **{"Access-Control-Request-Method": "POST"}
    )
    assert "Access-Control-Allow-Origin" not in preflight.headers
    for body in (
        b"{",
        b"[" * 9000,
        {"tracks": ["../../x"], "person": "a"},
        {"tracks": ["abcdef"], "persn": "a"},
    ):
        assert api.status("POST", "lessons", body) == 400
    too_large = api.open("POST", "lessons", b" " * 20_000)
    assert too_large.status == 413 and json.load(too_large)["error"]
    assert nobody.open("GET", "health").headers["WWW-Authenticate"].startswith("Bearer")
    assert "GET" in api.open("POST", "health").headers["Allow"]
    assert {
        api.status("GET", f"events?{query}") for query in ("limit=0", "from=soon", "zon=a", f"since={10**30}")
    } == {400}

    stranger = wait_for(lambda: service.events(phase="end", verdict="unknown"))[0]
    own = service.events(phase="end", person="resident")[0]
    moment = datetime.fromtimestamp(own["time"] - 1.5).astimezone().isoformat()
    sighting = {"person": "resident", "zone": "default", "time": moment, "within_s": 0.2}
    assert api("POST", "sightings", sighting) == {"outcome": "added", "track": own["track"], "detail": None}
    assert api("POST", "sightings", sighting | {"within_s": 5})["outcome"] == "several"
    assert api("GET", f"walks/{stranger['track']}")["films"][0]["strip"]
    assert api.status("POST", "lessons", {"tracks": [own["track"]], "person": "other"}) == 409
    api("POST", "lessons", {"tracks": [stranger["track"]], "person": "visitor", "new": True})
    (taught,) = api("GET", "events?person=visitor&verdict=unknown")["events"]
    (lesson,) = taught["lessons"]
    assert lesson.items() >= {"kind": "is", "person": "visitor", "by": "token operator", "walks": 1}.items()
    undo = f"lessons/{stranger['track']}?keep_people=true&lesson_id="
    assert [api.status("DELETE", undo + each) for each in ("another", lesson["lesson_id"])] == [412, 428]
    assert api.status("POST", "enrolments", {"person": "VISITOR", "zone": "default", "new": True}) == 412

    first = api("GET", "events?limit=3")
    second = api("GET", f"events?limit=3&before={first['before']}")
    seqs = [each["seq"] for each in first["events"] + second["events"]]
    assert seqs == [each["seq"] for each in records("events") if each["seq"] <= seqs[0]][::-1][:6]
    (visitor,) = api("GET", "people?search=VIS")["people"]
    path = f"people/{visitor['person_id']}"
    api("PATCH", path, {"name": "guest", "expires": "90d"})
    assert api("GET", path)["directions"] == ["across"] and api("GET", f"{path}/export")["person"] == "guest"
    assert {each["person"]: each["zone"] for each in api("GET", "presence")["people"]}["guest"] == "default"
    assert api("GET", "accuracy?from=1h")["cameras"]["door"]["right"]["of"] == 2
    api("DELETE", path)
    assert api.status("GET", path) == 404

    tokens.revoke("display")
    lines = stream.read().decode().splitlines()
    numbers = [int(line[4:]) for line in lines if line.startswith("id: ")]
    assert numbers == list(range(1, len(numbers) + 1)) and "event: lesson" in lines
    assert reader.status("GET", "health") == 401
    assert secret not in service.log_path.read_text() + Path("gaitid.db.tokens").read_text()


@needs_nginx
def test_the_stream_flows_through_a_reverse_proxy(start_service):
    port = free_port()
    start_service({"door": {"source": "/dev/video99"}}, console_port=port).ready()
    with nginx(port) as proxy_port:
        stream = Client(proxy_port, Tokens(Path("gaitid.db")).add("display", False)).open("GET", "stream")
        # Buffered, nothing would come until the proxy had some kilobytes, and then many seconds' worth at once.
        assert stream.read1().count(b"event: health") <= 1
        assert next(line for line in stream if line.startswith(b"event")) == b"event: health\n"
