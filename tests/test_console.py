import os
import shutil
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from selenium import webdriver

from benchmarks.common import records
from service.lab.demo import free_port
from tests.harness import wait_for

HOSTILE = "<script>document.title='x'</script> O'Brien 李雷"


@pytest.fixture
def console(site, store, start_service):
    records("people", "rename", "person-01", HOSTILE)
    walk, looped = site / "enroll/person-01/walk-1", {"loop": True, "zone": "lobby"}
    masks = {
        "ignore": [[[0, 0], [70, 0], [70, 40], [0, 40]]],
        "area": [[2, 60], [317, 60], [317, 230], [2, 230]],
    }
    cameras = {
        "thermal": {"source": walk / "thermal.mp4", **masks, **looped},
        "rig": {"source": walk / "stereo.mp4", "rig": site / "rig.yaml", **looped},
    }
    return start_service(cameras, console_port=free_port()).ready(), records("console")[0]["url"]


def status_of(url, **options):
    try:
        return urllib.request.urlopen(urllib.request.Request(url, **options)).status
    except urllib.error.HTTPError as error:
        return error.code


def test_the_console_is_guarded_and_shows_names_as_text(console):
    service, url = console
    base, _, token = url.partition("?token=")
    assert status_of(url) == 200 and status_of(url, headers={"Host": "example.org"}) == 400
    assert {status_of(base + path) for path in ("", "api/live", "api/view/rig?token=wrong")} == {401}
    assert status_of(url, method="POST") == 405 and token not in service.log_path.read_text()
    if not shutil.which("chromedriver"):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    for flag in [*flags.split(), "window-size=1400,1000", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.get(url)

        def text(name):
            return browser.find_element("id", name).text

        wait_for(
            lambda: (
                all(words in text("facts") for words in (HOSTILE, "stride", "seen from"))
                and HOSTILE in text("events")
            )
        )
        browser.find_element("id", "picture").click()
        assert text("points") in ("[[160, 120]]", "[[159, 119]]", "[[160, 119]]", "[[159, 120]]")
        browser.save_screenshot(Path("thermal.png").absolute())
        browser.find_elements("tag name", "option")[1].click()
        wait_for(lambda: "head at" in text("facts"))
        browser.save_screenshot(Path("rig.png").absolute())
        assert HOSTILE in text("gallery") and "across" in text("gallery") and browser.title == "gaitid"
        assert not browser.get_log("browser")
