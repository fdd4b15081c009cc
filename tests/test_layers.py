"""Imports between packages point one way."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Each may import only from itself and from those before it. The longest name that fits a module is its layer.
LAYERS = [
    "workers.common",
    "workers.bus",
    "workers.capture",
    "workers.vision.segmentation",
    "workers.vision.tracking",
    "workers.vision.silhouette",
    "workers.vision.head",
    "workers.vision",
    "workers.matching",
    "workers.store",
    "workers.identification.settings",
    "workers.identification.stored_gallery",
    "workers.identification.health",
    "workers.identification.decision",
    "workers.identification.alerts",
    "workers.identification.teaching",
    "workers.identification",
    "workers.outputs",
    "service.config",
    "service.runtime",
    "service.calibration",
    "service.analysis",
    "service.operations",
    "service.library",
    "service.console",
    "service.lab",
    "service.worker_process",
    "service.cli",
]


def layer_of(module):
    return LAYERS.index(max((each for each in LAYERS if f"{module}.".startswith(f"{each}.")), key=len))


def imports():
    for path in [*ROOT.glob("workers/*/**/*.py"), *ROOT.glob("service/**/*.py")]:
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = ((prefix + alias.name).removeprefix("gaitid.") for alias in node.names)
                yield from ((module, name) for name in names if name.startswith(("workers.", "service.")))


def test_no_import_runs_upward_or_takes_a_private_name():
    everything = list(imports())
    assert len(everything) > 500
    assert [(module, name) for module, name in everything if layer_of(name) > layer_of(module)] == []
    assert [(module, name) for module, name in everything if "._" in name] == []
