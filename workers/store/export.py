"""All that the store holds on one person."""

import msgspec

from workers.store.database import Record
from workers.store.names import folded
from workers.store.tables import Tables


def export_person(tables: Tables, name: str) -> Record:
    person = tables.people.named(name)
    walks = tables.walks.listing(person)
    for record in walks:
        walk = tables.walks.load(record["walk"])
        record["cycles"] = [
            {"time": c.time_s, "period_s": c.period_s, "travel": c.travel, "offsets_s": c.offsets_s.tolist()}
            | {"silhouettes": [frame.astype("<u8").tobytes().hex() for frame in c.silhouettes]}
            for c in walk.cycles
        ]
        record["strides"] = [{"time": each.time_s, "samples": each.samples.tolist()} for each in walk.strides]
    events = tables.journal.mentioning(person)
    for event in events:  # other people's names are not this person's data
        for other in event.names() - {person.name}:
            event.rename(other, None)
    (summary,) = (
        each for each in tables.people.listing(folded(person.name)) if each["person"] == person.name
    )
    lessons = [
        {"track": each.track, "kind": each.kind, "zone": each.zone, "by": each.actor, "time": each.time_s}
        for each in tables.lessons.about(person)
    ]
    details = {"walks": walks, "events": msgspec.to_builtins(events), "audit": tables.audit.about(person)}
    return summary | details | {"lessons": lessons}
