"""The gallery of whoever is in the store."""

from collections.abc import Callable, Iterator

from workers.matching.gallery import NamedTemplate
from workers.matching.templater import Templater
from workers.matching.templates import decoded, encoded
from workers.store.walks import Walks


def stored_templates(
    walks: Walks, templater: Templater, keep: Callable[[int, bytes], None] = lambda *_: None
) -> Iterator[NamedTemplate]:
    """Those that the cache lacks are made from their walks, and offered to `keep`."""
    for _, name, number, data in walks.templates(templater.key):
        if data is None:
            keep(number, data := encoded(templater.template_of(walks.load(number))))
        yield name, decoded(data)
