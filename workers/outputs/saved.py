"""What an output remembers over a restart: a small JSON file in a folder beside the store."""

import json
from pathlib import Path
from typing import Any

from workers.common.files import atomic_write
from workers.store.errors import file_errors
from workers.store.files import beside


class Saved:
    def __init__(self, store_path: Path, name: str) -> None:
        self._path = beside(store_path, "outputs") / f"{name}.json"

    def read(self) -> Any:
        with file_errors(self._path):
            return json.loads(self._path.read_text()) if self._path.exists() else None

    def write(self, value: Any) -> None:
        with file_errors(self._path):
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with atomic_write(self._path) as file:
                file.write(json.dumps(value).encode())
