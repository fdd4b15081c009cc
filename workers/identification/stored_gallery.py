"""Between the store's rows and what matching uses: templates, and the site's statistics."""

from collections.abc import Callable, Iterator

import numpy as np

from workers.bus.pools import StoredPool
from workers.matching.gallery import CounterExample, Gallery, NamedTemplate
from workers.matching.model import Model
from workers.matching.site import Pool, SiteStatistics
from workers.matching.templater import Templater
from workers.matching.templates import Template, decoded, encoded
from workers.store.pools import Pools
from workers.store.tables import Tables
from workers.store.walks import CachedTemplate, Walks

Keep = Callable[[int, bytes], None]


def stored_templates(
    walks: Walks, templater: Templater, keep: Keep = lambda *_: None, name: str | None = None
) -> Iterator[NamedTemplate]:
    """Those that the cache lacks are made from their walks, and offered to `keep`."""
    return (
        (row.name, template_in(row, walks, templater, keep)) for row in walks.templates(templater.key, name)
    )


def stored_counter_examples(
    walks: Walks, templater: Templater, keep: Keep = lambda *_: None
) -> list[CounterExample]:
    return [
        CounterExample(row.name, row.lesson_id or 0, template_in(row, walks, templater, keep))
        for row in walks.templates(templater.key, of_others=True)
    ]


def template_in(
    row: CachedTemplate, walks: Walks, templater: Templater, keep: Keep = lambda *_: None
) -> Template | None:
    data = row.data
    if data is None:
        keep(row.walk, data := encoded(templater.template_of(walks.load(row.walk))))
    return decoded(data)


def gallery_in(tables: Tables, templater: Templater) -> Gallery:
    return Gallery(
        templater,
        stored_templates(tables.walks, templater),
        stored_site(tables.pools, templater.model),
        stored_counter_examples(tables.walks, templater),
    )


def stored_site(pools: Pools, model: Model) -> SiteStatistics:
    return SiteStatistics(map(pool_from, pools.of_model(model.digest)))


def pool_from(row: StoredPool) -> Pool:
    mean, spread = (np.frombuffer(data, "<f2").astype(np.float32) for data in (row.mean, row.spread))
    return Pool(row.scene, row.view_deg, row.walkers, row.different, mean, spread.reshape(-1, len(mean)))


def row_from(pool: Pool, model: Model) -> StoredPool:
    mean, spread = (array.astype("<f2").tobytes() for array in (pool.mean, pool.spread))
    return StoredPool(model.digest, pool.scene, pool.view_deg, pool.walkers, pool.different, mean, spread)
