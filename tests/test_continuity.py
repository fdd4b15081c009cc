"""A name never passes from one walker to another."""

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks import handover
from gaitid.workers.bus.messages import Cycle, Interruption, Position, TimeMark, TrackEnd, TrackStart
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.identification.decision.embedding import embedded
from gaitid.workers.identification.decision.identifier import Identifier


@pytest.fixture(scope="module")
def cast():
    """Names come easily, so that half a walk at 8 fps earns one, and a wrong one would come easily too."""
    return handover.people_and_gallery(enrolled=2, strangers=1, false_name_rate=0.05)


@pytest.fixture(scope="module")
def cycles(cast):
    """Of one walk of each person."""
    rng, walks = np.random.default_rng(1), {}
    for name in cast[0]:
        scene = handover.Scene(
            [handover.along(name, cast[0], (-handover.EDGE_M, handover.EDGE_M), 0, 2, rng)]
        )
        walks[name] = [message for message in scene.messages(15) if isinstance(message, Cycle)]
    return walks


def events_of(identifier, *messages):
    return [
        event for each in embedded(identifier.gallery.model, messages) for event in identifier.process(each)
    ]


def ends_of(gallery, *pieces):
    """One track that shows each piece in turn. A piece is some cycles, or None for an interruption."""
    identifier, messages = Identifier(gallery, handover.CAMERAS), [TrackStart("a", 0, 1)]
    for piece in pieces:
        if piece is None:
            messages.append(Interruption("a", len(messages), 1, len(messages) - 0.5))
        for cycle in piece or ():
            messages.append(
                Cycle("a", len(messages), 1, cycle.period_s, cycle.silhouettes, cycle.offsets_s, cycle.travel)
            )
    messages.append(TrackEnd("a", len(messages) + 2, 1, "too short"))
    events = events_of(identifier, *messages)
    return [event.person or event.verdict for event in events if event.phase == "end"]


@pytest.mark.parametrize("fps", handover.RATES)
@pytest.mark.parametrize("kind", handover.KINDS)
def test_no_name_passes_to_the_next_walker(cast, kind, fps):
    people, gallery = cast
    second = "p1" if fps == 12 else "p2"
    counts = handover.judged(
        handover.composed(kind, ("p0", second), people, np.random.default_rng(fps)), gallery, fps
    )
    assert counts["right"] >= 1 and counts["ends"] >= 2 and not counts["wrong"]


def test_after_an_interruption_only_fresh_evidence_keeps_a_name(cast, cycles):
    gallery, own = cast[1], cycles["p0"]
    assert ends_of(gallery, own[:4], None, own[4:]) == ["p0"]
    assert ends_of(gallery, own, None, cycles["p2"][:2]) == ["p0", "unknown"]
    assert ends_of(gallery, own, None, cycles["p1"]) == ["p0", "p1"]
    assert ends_of(gallery, own, None) == ["p0", "insufficient"]


def test_a_track_ends_when_its_cycles_become_somebody_elses(cast, cycles):
    assert ends_of(cast[1], cycles["p0"], cycles["p2"]) == ["p0", "unknown"]


def test_a_name_that_is_withdrawn_gives_an_update(cast, cycles):
    identifier = Identifier(handover.people_and_gallery(2, 1)[1], handover.CAMERAS)
    assert events_of(identifier, TrackStart("a", 0, cycles["p0"][0].track), *cycles["p0"])[-1].person == "p0"
    events = identifier.withdraw({"p0"}) + events_of(identifier, cycles["p0"][-1])
    assert (events[0].phase, events[0].verdict) == ("update", "unknown")
    assert not any("p0" in event.people() for event in events)


def test_when_fused_tracks_part_the_name_stays_with_its_evidence(cast, cycles):
    cameras = {"rig": CameraSettings(source="a.csv", delay_s=0), **handover.CAMERAS}
    identifier, track, events = Identifier(cast[1], cameras), cycles["p0"][0].track, []
    for step in range(120):
        time_s = step / 10
        apart_m = max(time_s - 5, 0)
        for camera, y_m in (("rig", 0.0), ("a", apart_m)):
            events += identifier.process(
                TimeMark(camera, time_s, [Position(track, (0, 0, 9, 9), True, (time_s, y_m))])
            )
        if step == 40:
            events += events_of(identifier, *cycles["p0"][:2])
    for camera in cameras:
        events += identifier.process(TrackEnd(camera, 13, track, "too short"))
    events += identifier.process(TimeMark("rig", 14, []))
    assert any(event.person == "p0" and len(event.cameras) == 2 for event in events)
    assert {(*event.cameras, event.person) for event in events if event.phase == "end"} == {
        ("a", "p0"),
        ("rig", None),
    }


def test_no_track_ends_before_it_began(cast, cycles):
    identifier = Identifier(cast[1], handover.CAMERAS)
    shown = [*cycles["p0"][:4], *cycles["p1"][:3], *cycles["p2"][:4]]
    messages = [replace(cycle, track=1, time_s=0.3 * place) for place, cycle in enumerate(shown, 1)]
    events = events_of(identifier, TrackStart("a", 0, 1), *messages, TrackEnd("a", 4, 1, ""))
    began_s = {event.track: event.time for event in events if event.phase == "new"}
    assert len(began_s) == 3 and all(
        each.time >= began_s[each.track] for each in events if each.phase == "end"
    )
