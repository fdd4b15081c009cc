"""The console in a real browser, against the real service."""

import os
import signal
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from selenium.webdriver import ActionChains, Keys

from benchmarks.common import frames_of, records
from gaitid.service.console.tokens import Tokens
from gaitid.service.lab.demo import free_port
from tests.harness import names, wait_for
from tests.receivers import make_certificates
from tests.test_streams import PASSWORD, mjpeg_camera
from tests.walks import SILHOUETTE_CAMERA, enrol, record
from tests.web import Client, Tunnel, chromium, needs_browser, needs_nginx, nginx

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
    page.press("People"), page.press("Live")
    page.shows("#points", "[170, 130]")
    page.find(".camera.bad").click()
    page.shows("#facts", "not known who is there")
    assert not page.find("#copy").is_enabled()
    page.press("1 problem")
    page.shows("dialog", "Camera renamed")
    page.press("Close", "//dialog")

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
    page.shows("#progress", "Ready to save", "Across", "Not yet seen")
    page.press("People"), page.press("Enrol")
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
        page.press("Edit")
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
        page.find("#route svg circle")
        assert page.fits_a_phone()


@needs_browser
@needs_nginx
def test_alerts_and_corrections_behind_a_tls_proxy(start_service):
    enrol({"Émile": 0, "other": 1})
    make_certificates()
    camera = {"source": record("door.npy", [(0, 0), (30, 0), (30, 0), (30, 0)]), **SILHOUETTE_CAMERA}
    port, rules = free_port(), {"stranger": {"verdicts": ["unknown"]}}
    cameras = {"door": camera, "dead": {"source": "/dev/video99", "zone": "yard"}}
    service = start_service(
        cameras, {**os.environ, "TZ": "Asia/Tokyo"}, console_port=port, alerts=rules, review={"keep": "1h"}
    )
    service.ready()
    api = Client(port, Tokens(Path("gaitid.db")).add("nurse", True))
    with nginx(port, has_tls=True) as proxy_port, chromium() as browser:
        page = Page(browser)
        browser.get(f"https://127.0.0.1:{proxy_port}/#enrol")
        page.find("input[name=token]").send_keys(api.token, Keys.ENTER)
        page.shows("select[name=zone]", "yard")
        wait_for(lambda: len(service.events(phase="end")) == 4)

        page.press("Alerts"), page.press("stranger")
        page.shows("#alert", "Unknown")
        assert page.fits_a_phone()
        page.press("Acknowledge")
        page.shows("#alert", "Acknowledged by token nurse")

        page.press("Review")
        page.shows("#groups", "3 walks")
        page.press("Somebody else")
        page.find("dialog input[name=person]").send_keys("nobody", Keys.ENTER)
        page.shows("dialog .problem", "nobody")
        page.find("dialog input[type=checkbox]").click()
        ActionChains(browser).double_click(page.find("dialog .primary")).perform()
        page.shows("#lessons", "Taught as nobody (3 walks)")
        page.find("#lessons canvas.film")
        assert page.text("#problem") == "" and browser.switch_to.active_element.tag_name != "body"
        page.press("Undo"), page.press("Remove them", "//dialog")
        wait_for(lambda: api("GET", "lessons") == [])

        page.press("History")
        page.find("input[name=search]").send_keys("EMIL")
        wait_for(lambda: len(browser.find_elements("css selector", "#events tbody tr")) == 1)
        in_tokyo = datetime.fromtimestamp(service.events(phase="end")[0]["time"], ZoneInfo("Asia/Tokyo"))
        assert in_tokyo.strftime("%-I:%M:%S") in page.text("#events")
        page.press("Look"), page.press("That was not")
        page.shows("#events .badge.bad", "wrong")
        page.press("Look"), page.press("Undo", "//dialog")
        page.shows("#events", "Marked as not Émile, by token nurse", "Undone")
        page.press("Accuracy")
        page.shows("#accuracy", "The whole site", "4 of 4")
        assert page.fits_a_phone()
        browser.back()
        wait_for(lambda: page.find("input[name=search]").get_property("value") == "EMIL")

        page.press("People")
        page.shows("#people", "other")
        records("people", "rename", "other", "renamed")
        page.shows("#people", "renamed")
        assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
