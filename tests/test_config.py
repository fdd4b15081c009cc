from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitid.service.config import load_config
from gaitid.service.runtime.log_names import as_word
from gaitid.workers.common.errors import InputError

CLEAN = "store: données/é.db\ncameras:\n  entrée:\n    source: vidéo.mp4\n    zone: no\n    loop: true\n    fps: 8.6\n"


def load(data):
    Path("config.yaml").write_bytes(data.encode() if isinstance(data, str) else data)
    return load_config(None)


def test_the_shipped_config_loads():
    assert load_config(Path(__file__).parents[1] / "config.yaml").cameras


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("source", "Source").replace("true", "YES"),
        "---\n# title\n\n" + CLEAN.replace("\n", "  \n\n"),
    ],
)
def test_files_as_people_save_them(saved):
    assert load(saved) == load(CLEAN)
    assert load(saved).cameras["entrée"].zone == "no"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN + "    sorce: x\n", "line 8: unknown key 'sorce'.*did you mean source"),
        (CLEAN + "    fps: 30\n", "line 8: 'fps' is given twice"),
        (CLEAN.replace("8.6", "8,6"), "line 7: fps must be a number"),
        (CLEAN.replace("8.6", "-1"), "line 7: fps"),
        (CLEAN + "    kind: lidar\n", "line 8: kind must be one of thermal"),
        (CLEAN + "    ignore: [[[0, 0], [1, 1]]]\n", "line 8: ignore"),
        (CLEAN + "\tbits: 8\n", "line 8: .*tab"),
        ("cameras:\n  a:\n    zone: b\n", "line 3: a needs a source"),
        ("store: a\nevents:\n  endpoint: tcp://0.0.0.0:5556\n", "line 2: events.*needs keys"),
        (
            CLEAN + "webhooks:\n- url: http://127.0.0.1/\n  zones: [noo]\n",
            "line 10: .*zone noo; the zones are no",
        ),
        (CLEAN.encode("cp1252"), "line 1: not UTF-8"),
        ("store: " + "[" * 100_000, "line 1: .*nest"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_mistake_is_refused_with_its_line(text, words):
    with pytest.raises(InputError, match=words):
        load(text)


@given(st.text())
def test_no_value_can_forge_a_log_line(text):
    assert as_word(text).isprintable()


def test_one_item_may_stand_for_its_list(tmp_path):
    polygon = "[[0, 0], [60, 0], [60, 90]]"
    path = tmp_path / "config.yaml"
    path.write_text(
        f"cameras: {{a: {{source: /dev/video0, ignore: {polygon}}}, b: {{source: /dev/video0, ignore: [{polygon}]}}}}\n"
        "webhooks: {url: 'http://127.0.0.1/', zones: default}"
    )
    config = load_config(path)
    assert config.cameras["a"] == config.cameras["b"] and config.webhooks[0].zones == ["default"]
