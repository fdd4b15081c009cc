"""Showing the site recordings of its passers-by, and making it forget them."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from gaitid.service.analysis.offline import Analysis, stored_gallery
from gaitid.service.config import Config
from gaitid.service.runtime.client import ask_store, writer
from gaitid.workers.bus.requests import Learn
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.decision.walker import Walker
from gaitid.workers.identification.stored_gallery import row_from
from gaitid.workers.identification.teaching.passers_by import passing_walks
from gaitid.workers.matching.learning import MIN_WALKERS, Key, Learner
from gaitid.workers.matching.site import Pool
from gaitid.workers.matching.templater import Templater


class Learnt(NamedTuple):
    pools: list[dict[str, Any]]  # those that changed
    walks: int
    left_out: int  # walks that are unclear, or of people who may be enrolled


def learn(config: Config, actor: str, analyses: Iterable[Analysis], tell: Callable[[str], None]) -> Learnt:
    if not config.matching.adapt:
        raise InputError("matching.adapt is false in the config, so nothing would use what is learnt")
    with writer(config):  # a site may learn before anybody is enrolled
        pass
    gallery = stored_gallery(config.store_path, Templater(config.matching))
    learner, changed = Learner(gallery.model, gallery.site), dict[Key, Pool]()
    counts = Counter[str]()

    def see_off(walker: Walker) -> None:
        walks = list(passing_walks(walker))
        counts.update(walks=len(walks), left_out=walker.verdict != "insufficient" and not walks)
        changed.update(
            {(pool.scene, pool.view_deg): pool for walk in walks for pool in learner.add(walk, 0.0)}
        )

    for analysis in analyses:
        try:
            deque(analysis.events(gallery, see_off), maxlen=0)
        except InputError as error:
            tell(f"skipped {error}")
    pools = changed | {(pool.scene, pool.view_deg): pool for pool in learner.flush()}
    if not pools:
        most = max((waiting for _, waiting in learner.progress().values()), default=0)
        raise InputError(
            f"nothing was learnt: that takes {MIN_WALKERS} different walkers from one direction, who are not enrolled, "
            f"and these recordings show {most} at most"
        )
    ask_store(config, Learn(actor, [row_from(pool, gallery.model) for pool in pools.values()]))
    records = [
        {"scene": scene, "view_deg": view_deg, "walkers": pools[scene, view_deg].different}
        for scene, view_deg in sorted(pools)
    ]
    return Learnt(records, counts["walks"], counts["left_out"])
