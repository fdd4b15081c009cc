"""The console in a real browser, against the real service."""

import os
import signal
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from benchmarks.common import frames_of, records
from gaitid.service.console.tokens import Tokens
from gaitid.service.lab.demo import free_port
from tests.harness import names, wait_for
from tests.test_streams import PASSWORD, mjpeg_camera
from tests.walks import SILHOUETTE_CAMERA, enrol, record
from tests.web import Client, Tunnel, chromium, needs_browser

HOSTILE = "<img src=x onerror=document.title=1> O'Brien 李雷"


class Page:
    def __init__(self, browser):
        self.browser = browser

    def text(self, selector):
        return self.browser.execute_script(
            "return document.querySelector(arguments[0])?.innerText ?? ''", selector
        )

    def shows(self, selector, *words):
        wait_for(lambda: all(word in self.text(selector) for word in words), 40)

    def find(self, selector):
        return wait_for(lambda: self.browser.find_elements("css selector", selector), 40)[0]

    def press(self, label, within=""):
        path = (
            f"{within}//*[self::button or self::a][starts-with(normalize-space(), '{label}')][not(@disabled)]"
        )
        wait_for(lambda: self.browser.find_elements("xpath", path), 40)[0].click()

    def fits_a_phone(self):
        size = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        fits = self.browser.execute_script("return document.documentElement.scrollWidth <= 360")
        self.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        return fits


@pytest.fixture
def console(site, store, start_service):
    records("people", "rename", "person-01", HOSTILE)
    records("people", "remove", "person-02")
    port = free_port()
    streamed = frames_of(site / "enroll/person-02/walk-1/thermal.mp4")[::2]
    with mjpeg_camera(streamed, 15) as camera_port, chromium() as browser:
        cameras = {
            "lobby": {"source": site / "enroll/person-01/walk-1/thermal.mp4", "loop": True, "zone": "lobby"},
            "stream": {
                "source": f"http://localhost:{PASSWORD}@127.0.0.1:{camera_port}/video",
                "zone": "door",
            },
            "dead": {"source": f"http://127.0.0.1:{free_port()}/", "zone": "yard"},
        }
        service = start_service(cameras, console_port=port, review={"keep": "1h", "snapshots": True}).ready()
        yield service, Page(browser), Tunnel(port)


@needs_browser
def test_an_operators_day(console):
    service, page, tunnel = console
    tokens = Tokens(Path("gaitid.db"))
    page.browser.get(tokens.console_url(tunnel.port))
    page.shows("#facts", HOSTILE, "stride", "seen from")
    assert "token" not in page.browser.current_url and page.fits_a_phone()
    page.find("#picture").send_keys(Keys.ENTER, Keys.RIGHT, Keys.ENTER, Keys.DOWN, Keys.ENTER)
    assert page.text("#points") == "[[160, 120], [170, 120], [170, 130]]"
    config = Path("config.yaml")
    config.write_text(
        config.read_text().replace("  dead:\n", f"  renamed:\n    ignore: {page.text('#points')}\n")
    )
    records("reload")
    page.shows(".camera.bad", "renamed", "No frames")
    assert page.browser.switch_to.active_element == page.find("#picture")
    page.find(".camera.bad").click()
    page.shows("#facts", "not known who is there")

    page.press("Sign in")
    page.find("dialog input").send_keys(tokens.add("operator", True), Keys.ENTER)
    page.shows("#account", "operator")
    wait_for(lambda: service.events(zone="door", phase="end", verdict="unknown"))
    page.press("Review")
    page.find("#groups canvas.film"), page.find("#groups img")
    assert page.fits_a_phone()
    page.press("Somebody else")
    page.find("dialog input[type=checkbox]").click()
    page.find("dialog input[name=person]").send_keys("visitor", Keys.ENTER)
    page.shows("#lessons", "Taught as visitor")
    page.press("History")
    page.shows("#events", HOSTILE, "no close match", "Taught as visitor")
    assert page.fits_a_phone()

    page.press("Enrol")
    page.find("[name=walks]").send_keys(Keys.BACKSPACE, "1")
    page.find("[name=person]").send_keys(HOSTILE, Keys.ENTER)
    page.shows("dialog", "is already enrolled")
    page.press("Add to them", "//dialog")
    page.press("Save these walks")
    page.press("visitor")
    page.shows("#directions", "✓ across")
    assert page.fits_a_phone()
    page.press("Remove"), page.press("Remove", "//dialog")
    wait_for(lambda: HOSTILE in page.text("#people") and "visitor" not in page.text("#people"))
    page.press("Presence")
    page.shows("#presence", HOSTILE, "lobby", "renamed", "blind")
    assert page.fits_a_phone() and page.browser.title == "gaitid"
    assert [entry for entry in page.browser.get_log("browser") if entry["source"] != "network"] == []

    page.press("Live")
    os.kill(service.pid("identification"), signal.SIGSTOP)
    page.shows("#alarm", "not answering")
    wait_for(lambda: "fps" not in page.text("#cameras"))
    os.kill(service.pid("identification"), signal.SIGCONT)
    tunnel.is_cut = True
    page.shows("#alarm", "cannot be reached")
    tunnel.is_cut = False
    page.shows("#cameras", "fps")
    tokens.revoke("operator")
    page.shows("#alarm", "replaced or revoked")


@needs_browser
def test_nothing_is_destroyed_unasked(start_service):
    enrol({"resident": 0, "other": 1})
    port, camera = (
        free_port(),
        {"source": record("door.npy", [(30, 0)], 30), "loop": True, **SILHOUETTE_CAMERA},
    )
    service = start_service({"door": camera}, console_port=port).ready()
    api = Client(port, Tokens(Path("gaitid.db")).add("operator", True))
    track = wait_for(lambda: service.events(phase="end", verdict="unknown"))[0]["track"]
    api("POST", "lessons", {"tracks": [track], "person": "resident", "kind": "not"})
    api("POST", "lessons", {"tracks": [track], "person": "visitor", "new": True})
    with chromium() as browser:
        page = Page(browser)
        browser.get(Tokens(Path("gaitid.db")).console_url(port))
        page.press("Sign in")
        page.find("dialog input").send_keys(api.token, Keys.ENTER)
        page.shows("#account", "operator")
        page.press("Review")
        page.press("Undo", "//tr[contains(., 'Not resident')]")
        wait_for(lambda: [each["person"] for each in api("GET", "lessons")] == ["visitor"])
        wait_for(lambda: "Not resident" not in page.text("#lessons"))
        page.press("Undo")
        page.shows("dialog", "visitor has no other walk")
        page.press("Close", "//dialog")

        page.press("People"), page.press("other")
        page.shows("main", "Remove walk")
        records("people", "remove", "other", "--walk", 3)
        records("people", "rename", "other", "renamed")
        page.press("Remove walk"), page.press("Remove", "//dialog")
        page.shows("dialog", "renamed has no other walk")
        page.press("Close", "//dialog")
        page.shows("main", "renamed")
        records("people", "rename", "renamed", "renamed again")
        page.press("Rename or renew")
        page.find("dialog input[name=expires]").send_keys("90d", Keys.ENTER)
        page.shows("main", "renamed again")
    assert names() == ["renamed again", "resident", "visitor"]


@needs_browser
def test_history_shows_a_visitors_route(start_service):
    enrol({"resident": 0})
    port, directions = free_port(), {"out": "left"}
    camera = {
        "source": record("door.npy", [(0, 1)], 30),
        "loop": True,
        "directions": directions,
        **SILHOUETTE_CAMERA,
    }
    start_service({"door": camera}, console_port=port).ready()
    tokens = Tokens(Path("gaitid.db"))
    api = Client(port, tokens.add("display", False))
    (visitor,) = wait_for(
        lambda: [each for each in api("GET", "visitors")["visitors"] if len(each["route"]) > 1], 40
    )
    assert visitor["person"] == api("GET", f"visitors/{visitor['visitor'][:6]}")["person"] == "resident"
    assert {
        each["visitor"] for each in api("GET", f"events?phase=end&visitor={visitor['visitor']}")["events"]
    } == {visitor["visitor"]}
    with chromium() as browser:
        page = Page(browser)
        browser.get(tokens.console_url(port))
        page.press("History")
        page.shows("#events", visitor["visitor"][:6], "going out")
        page.press("Look")
        page.shows("#route", "route", "This walk", "resident")
        assert page.fits_a_phone()
