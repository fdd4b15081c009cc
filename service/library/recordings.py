"""Reading, comparing and identifying walks, for a program."""

import functools
import warnings
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np

from gaitid.service.analysis.offline import Analysis
from gaitid.service.analysis.walks import RecordedWalk as Walk
from gaitid.service.analysis.watching import watched
from gaitid.service.config import Config, load_config
from gaitid.service.library.events import StrPath
from gaitid.service.operations import comparing
from gaitid.service.operations.comparing import Comparison
from gaitid.service.runtime.client import reader
from gaitid.workers.bus.events import IdentityEvent
from gaitid.workers.capture.recordings import open_array
from gaitid.workers.capture.settings import Kind
from gaitid.workers.identification.stored_gallery import fit_gallery
from gaitid.workers.matching.comparison import Population
from gaitid.workers.matching.model import DEFAULT_MODEL, Model
from gaitid.workers.matching.templater import Templater

_ARRAY_NAME = Path("frames")


class Options(TypedDict, total=False):
    """As the commands' options of the same names."""

    kind: Kind
    fps: float
    rig: StrPath
    swap: bool
    rotate: int
    camera: str
    config: StrPath
    model: StrPath


def read_walks(source: StrPath | np.ndarray, **options: Unpack[Options]) -> list[Walk]:
    """Each track that gave a walk, in a recording or in (frames, height, width) pixels, in the order that they end.

    Where there is none, a warning says why.
    """
    config = _config_of(options)
    analysis, model = _analysis_of(source, config, options), _model_of(config)
    walks = [Walk(each, analysis, model) for each in analysis.passes()]
    for line in analysis.notes() if walks else [analysis.why_nothing()]:
        warnings.warn(line, stacklevel=2)
    return walks


def read_reference(folder: StrPath, **options: Unpack[Options]) -> Population:
    """Other people for `compare`: a folder with a recording, or a folder of them, for each."""
    config, owners = _config_of(options), comparing.recordings_of_others(Path(folder), [])
    owned = ((person, _analysis_of(path, config, options)) for path, person in owners.items())
    return comparing.population_of(_model_of(config), owned)


def compare(a: Walk, b: Walk, reference: Population | None = None) -> Comparison:
    """How strongly two walks point to one person. It uses no gallery."""
    if not (isinstance(a, Walk) and isinstance(b, Walk) and isinstance(reference, Population | None)):
        raise TypeError("compare takes two walks from read_walks, and perhaps what read_reference gives")
    return comparing.compare(a, b, reference)


def identify(
    source: StrPath | np.ndarray | Walk, store: StrPath | None = None, **options: Unpack[Options]
) -> list[IdentityEvent]:
    """Each walker's `end` event, against the people in a store: by default the config's. It changes nothing."""
    config = _config_of(options)
    with reader(Path(store) if store else config.store_path) as tables:
        gallery = fit_gallery(tables, Templater(config.matching, _model_of(config))).gallery
        names = tables.people.names()
    if isinstance(source, Walk):
        return [watched(gallery, source.features).shown(names)]
    return [
        each.shown(names)
        for each in _analysis_of(source, config, options).events(gallery)
        if each.phase == "end"
    ]


def _config_of(options: Options) -> Config:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(
            f"no such option: {', '.join(unknown)}; there are {', '.join(Options.__annotations__)}"
        )
    config = load_config(Path(options["config"]) if "config" in options else None)
    config.matching.model = str(options["model"]) if "model" in options else config.matching.model
    return config


def _analysis_of(source: StrPath | np.ndarray, config: Config, options: Options) -> Analysis:
    stated: dict[str, Any] = {
        name: value for name, value in options.items() if name not in ("camera", "config", "model")
    }
    given = config.recording_settings(options.get("camera"), **stated)
    if isinstance(source, np.ndarray):
        return Analysis(
            _ARRAY_NAME, given, opener=functools.partial(open_array, source, _ARRAY_NAME, given.get("fps"))
        )
    return Analysis(Path(source), given)


def _model_of(config: Config) -> Model:
    path = config.matching.model_path or DEFAULT_MODEL
    return _model_at(path.absolute(), path.stat().st_mtime_ns)


@functools.lru_cache(2)
def _model_at(path: Path, changed_ns: int) -> Model:
    return Model(path)
