"""Groups, external ids, and moving a person from one site to another."""

import json
from pathlib import Path

import pytest

from benchmarks.common import gaitid, records
from gaitid.service.operations.importing import read_export
from gaitid.workers.common.errors import InputError
from tests.harness import assert_refused, names
from tests.walks import enrol

OTHER_SITE = ("--store", "other.db")


def exported(name, *options):
    return json.loads(gaitid("people", "export", name, *options).stdout)


@pytest.mark.long
def test_a_person_moves_whole_to_another_site(site, store):
    records("people", "set", "person-01", "--groups", "Staff, night,", "--external-id", "0042")
    records("people", "renew", "person-01", "90d")
    assert_refused(gaitid("people", "set", "person-02", "--external-id", "0042"), "person-01")
    before = exported("person-01")
    Path("person.json").write_text(json.dumps(before), encoding="utf-16")  # as PowerShell redirects it
    records("people", "import", "person.json", *OTHER_SITE)
    after = exported("person-01", *OTHER_SITE)

    assert (after["groups"], after["external_id"], after["expires"]) == (
        ["night", "staff"],
        "0042",
        before["expires"],
    )
    assert [each | {"walk": 0} for each in after["walks"]] == [each | {"walk": 0} for each in before["walks"]]
    (walker,) = records("identify", site / "enroll/person-01/walk-1/thermal.mp4", *OTHER_SITE)
    assert walker["person"] == "person-01"
    assert_refused(gaitid("people", "import", "person.json", *OTHER_SITE), "already enrolled")
    assert names(*OTHER_SITE) == ["person-01"]


def test_a_damaged_export_is_refused_with_the_cause():
    enrol({"Ada": 0})
    whole = json.dumps(exported("Ada"))
    spoilt = {
        whole[:-9]: "not a file from",
        "[" * 100_000: "not a file from",
        whole.replace('"silhouettes": ["', '"silhouettes": ["00', 1): "not a file from",
        whole.replace('"period_s": ', '"period_s": 9', 1): "impossible period",
        whole.replace('"walks"', '"wlaks"'): "walks",
    }
    for text, cause in spoilt.items():
        Path("person.json").write_text(text)
        with pytest.raises(InputError, match=cause):
            read_export(Path("person.json"))
