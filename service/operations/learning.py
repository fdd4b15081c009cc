"""Showing the site recordings of its passers-by, and making it forget them."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from gaitid.service.analysis.offline import Analysis, stored_gallery
from gaitid.service.config import Config
from gaitid.service.runtime.client import ask_store, writer
from gaitid.workers.bus.requests import Learn
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.teaching.passers_by import PassersBy
from gaitid.workers.matching.learning import MIN_WALKERS
from gaitid.workers.matching.templater import Templater


class Learnt(NamedTuple):
    pools: list[dict[str, Any]]  # those that changed
    walks: int
    unclear: int


def learn(config: Config, actor: str, analyses: Iterable[Analysis], tell: Callable[[str], None]) -> Learnt:
    if not config.matching.adapt:
        raise InputError("matching.adapt is false in the config, so nothing would use what is learnt")
    with writer(config):  # a site may learn before anybody is enrolled
        pass
    gallery = stored_gallery(config.store_path, Templater(config.matching))
    passers_by = PassersBy(gallery.model, gallery.site)

    def see_off(walker: Walker) -> None:
        passers_by.note(walker, gallery)

    for analysis in analyses:
        try:
            deque(analysis.events(gallery, see_off), maxlen=0)
        except InputError as error:
            tell(f"skipped {error}")
    passers_by.flush()
    pools, scores = passers_by.unsaved()
    learnt = {camera for camera, each in passers_by.progress().items() if each["learnt"]}
    if not (pools or any(row.matcher == "head" or row.camera in learnt for row in scores)):
        most = max((each["learning"] for each in passers_by.progress().values()), default=0)
        raise InputError(
            f"nothing was learnt: that takes {MIN_WALKERS} different walkers from one direction, "
            f"and these recordings show {most} at most"
        )
    ask_store(config, Learn(actor, pools, scores))
    records = [{"scene": each.scene, "view_deg": each.view_deg, "walkers": each.different} for each in pools]
    return Learnt(records, passers_by.counts["clear"], passers_by.counts["unclear"])
