"""What an alert's rule selects."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.common.durations import is_within_hours
from gaitid.workers.identification.settings import RuleSettings
from gaitid.workers.store.people import People


class Rule(NamedTuple):
    """With its people and groups as ids."""

    name: str
    settings: RuleSettings
    included: set[str] | None  # None for anybody
    excluded: set[str]
    unmatched: int  # how many of its people and groups nobody is, or is in

    @staticmethod
    def of(name: str, settings: RuleSettings, people: People) -> Rule:
        named = [people.find(each) or people.with_external_id(each) for each in settings.people]
        wanted = [{each.uid} if each else set() for each in named] + list(
            map(people.in_group, settings.groups)
        )
        spared = list(map(people.in_group, settings.except_groups))
        included = set[str]().union(*wanted) if wanted else None
        return Rule(name, settings, included, set[str]().union(*spared), (wanted + spared).count(set()))

    def selects(self, event: IdentityEvent) -> bool:
        settings = self.settings
        return (
            (not settings.zones or event.zone in settings.zones)
            and settings.direction in (None, event.direction)
            and self.selects_who(event.verdict, event.person_id)
            and (not settings.hours or is_within_hours(settings.hours, time.localtime(event.time)))
        )

    def selects_who(self, verdict: str, person_id: str | None) -> bool:
        """Somebody who gave no evidence may be anybody, so they count only where all but a few do."""
        if verdicts := self.settings.verdicts:
            is_counted = verdict in verdicts
        else:
            is_counted = verdict != "insufficient" or bool(self.settings.except_groups)
        return (
            is_counted
            and person_id not in self.excluded
            and (self.included is None or person_id in self.included)
        )


def rules_of(settings: Mapping[str, RuleSettings], people: People) -> dict[str, Rule]:
    return {name: Rule.of(name, each, people) for name, each in settings.items()}
