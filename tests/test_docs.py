import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec

from benchmarks.common import gaitid
from gaitid.service.config import Config
from gaitid.service.lab.demo import free_port
from tests.harness import wait_for

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()


def settings(kind, prefix=""):
    for field in kind.fields:
        inner, name = getattr(field.type, "types", [field.type])[0], prefix + field.name
        if isinstance(inner, msgspec.inspect.DictType):
            inner, name = inner.value_type, f"{name}.NAME"
        elif isinstance(getattr(inner, "item_type", None), msgspec.inspect.StructType):
            inner, name = inner.item_type, f"{name}.N"
        if isinstance(inner, msgspec.inspect.StructType):
            yield from settings(inner, f"{name}.")
        elif field.required or field.default is None or name.endswith(".NAME"):
            yield name, "required" if field.required else "none"
        else:
            default = [] if field.default is msgspec.NODEFAULT else field.default
            yield name, f"`{json.dumps(default).strip(chr(34))}`"


def test_the_config_reference_is_the_codes():
    documented = re.findall(
        r"^\| `([\w.]+)` \| (.*?) \|", (ROOT / "docs/config.md").read_text(), re.MULTILINE
    )
    assert dict(documented) == dict(settings(msgspec.inspect.type_info(Config)))


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_the_readmes_commands_and_subscriber(site, start_service):
    walks = site / "enroll/person-01"
    for name, walk in (("there", "walk-1"), ("back", "walk-2"), ("corridor", "walk-1")):
        shutil.copy(walks / walk / "thermal.mp4", f"{name}.mp4")
    commands = [
        shlex.split(line, comments=True)[1:] for line in re.findall(r"^gaitid .*", README, re.MULTILINE)
    ]
    results = [gaitid(*command) for command in commands if command[0] in ("enroll", "identify")]
    assert "identified NAME" in results[-1].stdout

    start_service({"door": {"source": "corridor.mp4", "loop": True}}, console_port=free_port())
    for page in (README, (ROOT / "docs/events.md").read_text()):
        code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
        with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as subscriber:
            wait_for(lambda: "identified NAME" in subscriber.stdout.readline())
            subscriber.terminate()
    assert all(
        gaitid(*command).returncode == 0
        for command in commands
        if command[0] in ("check", "console", "compare")
    )
