"""Between the store's rows and what matching uses: templates, and the site's statistics."""

from collections.abc import Callable, Iterator

import numpy as np

from workers.bus.pools import StoredPool
from workers.matching.gallery import NamedTemplate
from workers.matching.model import Model
from workers.matching.site import Pool, SiteStatistics
from workers.matching.templater import Templater
from workers.matching.templates import decoded, encoded
from workers.store.pools import Pools
from workers.store.walks import Walks


def stored_templates(
    walks: Walks,
    templater: Templater,
    keep: Callable[[int, bytes], None] = lambda *_: None,
    name: str | None = None,
) -> Iterator[NamedTemplate]:
    """Those that the cache lacks are made from their walks, and offered to `keep`."""
    for _, owner, number, data in walks.templates(templater.key, name):
        if data is None:
            keep(number, data := encoded(templater.template_of(walks.load(number))))
        yield owner, decoded(data)


def stored_site(pools: Pools, model: Model) -> SiteStatistics:
    return SiteStatistics(map(pool_from, pools.of_model(model.digest)))


def pool_from(row: StoredPool) -> Pool:
    mean, spread = (np.frombuffer(data, "<f2").astype(np.float32) for data in (row.mean, row.spread))
    return Pool(row.scene, row.view_deg, row.walkers, row.different, mean, spread.reshape(-1, len(mean)))


def row_from(pool: Pool, model: Model) -> StoredPool:
    mean, spread = (array.astype("<f2").tobytes() for array in (pool.mean, pool.spread))
    return StoredPool(model.digest, pool.scene, pool.view_deg, pool.walkers, pool.different, mean, spread)
