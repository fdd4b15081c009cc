"""Compiling kernels with numba, and caching them so that none outlives its source.

numba renews a cached kernel only when the kernel's own file changes, though the kernels and constants that it
uses from other files are compiled into it. So each module's cache folder is named after everything it imports.
"""

import functools
import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba

_ROOT = Path(__file__).parents[3]  # the folder that holds the package
_IMPORT = re.compile(rb"^from (gaitid[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKS_INDEXES = "GAITID_CHECK_INDEXES" in os.environ  # in the data path's kernels, as the tests ask
_SERVICE_CACHE = Path("/var/cache/gaitid")  # as in the systemd units, whose user has no home


def kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, without the GIL. Where no folder is writable, each process compiles for itself."""

    def compile_when_called(function: Function) -> Function:
        folder = _cache_folder(function.__module__)
        numba.config.CACHE_DIR = str(folder or "")
        is_checked = _CHECKS_INDEXES and function.__module__.startswith("gaitid.workers.")
        return cast(
            Function,
            numba.njit(cache=folder is not None, nogil=True, boundscheck=is_checked, **options)(function),
        )

    return compile_when_called


@functools.cache
def _cache_folder(module: str) -> Path | None:
    base = _writable_base()
    if base is None:
        return None
    sources = _sources_of(module)
    folder = base / module / _digest(b"".join(sources[name] for name in sorted(sources)))
    for stale in folder.parent.glob("*"):
        if stale != folder:
            shutil.rmtree(stale, ignore_errors=True)
    return folder if _is_writable(folder) else None


@functools.cache
def _writable_base() -> Path | None:
    """Never a shared temporary folder: the cache is code."""
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    places = [
        os.environ.get("NUMBA_CACHE_DIR"),
        _ROOT / "gaitid/workers/__pycache__",
        _SERVICE_CACHE,
        f"{home_cache}/gaitid",
    ]
    # Installs may share a cache folder, and numba's own key ignores whether indexes are checked.
    build = _digest(f"{_ROOT} {numba.config.BOUNDSCHECK} {_CHECKS_INDEXES}".encode())
    for place in filter(None, places):
        if os.path.isabs(place) or place == places[0]:
            base = Path(place).absolute() / f"kernels-{build}-{os.geteuid()}"
            if _is_writable(base):
                return base
    print("gaitid: no cache folder is writable, so this start is slow; set NUMBA_CACHE_DIR", file=sys.stderr)
    return None


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _sources_of(module: str) -> dict[str, bytes]:
    """Its source, and that of every module of ours that it imports, however indirectly."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imported = _read(name)
            waiting += imported
    return sources


@functools.cache
def _read(module: str) -> tuple[bytes, list[str]]:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    imported = []
    for package, names in _IMPORT.findall(source):
        imported.append(package.decode())
        imported += [f"{package.decode()}.{name}" for name in re.findall(r"\b[a-z]\w*", names.decode())]
    return source, imported


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
