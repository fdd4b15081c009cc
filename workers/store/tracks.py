"""Track ids as people type them: whole, or just their start, as `gaitid watch` shows it."""

import re
from collections.abc import Collection

from workers.common.errors import InputError

TRACK_PATTERN = "[0-9a-fA-F]{6,16}"


def the_one_track(prefix: str, matching: Collection[str]) -> str | None:
    if not re.fullmatch(TRACK_PATTERN, prefix):
        raise InputError(
            f"{prefix[:40]!r} is not a track; give its id from an event, or the first six characters"
        )
    if len(matching) > 1:
        raise InputError(f"more than one track starts with {prefix}: {', '.join(sorted(matching)[:3])}")
    return next(iter(matching), None)
