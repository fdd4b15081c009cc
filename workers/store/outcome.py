"""What a change to the store did."""

from dataclasses import dataclass, field

from workers.bus.events import GalleryNotice, Published
from workers.bus.requests import Changed, PersonChange


@dataclass
class Outcome:
    changed: Changed
    notices: list[Published] = field(default_factory=list)  # journalled, and to be published

    @staticmethod
    def of_erasures(notices: list[GalleryNotice]) -> "Outcome":
        outcome = Outcome(Changed([]))
        for notice in notices:
            outcome.add_erasure(notice)
        return outcome

    def add_erasure(self, notice: GalleryNotice) -> None:
        self.changed.people.append(PersonChange(notice.person_id, None, notice.person))
        self.changed.erased_ids.append(notice.person_id)
        self.notices.append(notice)
