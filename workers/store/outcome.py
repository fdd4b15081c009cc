"""What a change to the store did."""

from dataclasses import dataclass, field

from workers.bus.events import Published
from workers.bus.requests import Changed


@dataclass
class Outcome:
    changed: Changed = field(default_factory=lambda: Changed([]))
    notices: list[Published] = field(default_factory=list)  # journalled, and to be published
