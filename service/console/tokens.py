"""Who may use the HTTP API. Tokens are kept beside the store, and are read again for every request."""

import fcntl
import hashlib
import hmac
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from gaitid.workers.common.errors import InputError
from gaitid.workers.store.files import beside, open_owned

CONSOLE = "console"  # the read-only token in the address that `gaitid console` prints
_SECRET_BYTES = 24


class Token(NamedTuple):
    name: str
    can_write: bool
    made_s: float
    digest: str  # the secret itself is not kept


class Tokens:
    def __init__(self, store_path: Path) -> None:
        self._store_path = store_path
        self._path, self._console_path = beside(store_path, "tokens"), beside(store_path, "console-token")

    def console_url(self, port: int) -> str:
        with self._locked(self._console_path) as file:
            if not (secret := file.read().strip()):
                file.write(secret := secrets.token_urlsafe(_SECRET_BYTES))
        return f"http://127.0.0.1:{port}/?token={secret}"

    def add(self, name: str, can_write: bool) -> str:
        if not re.fullmatch(r"\w[\w-]{0,63}", name):
            raise InputError("a token's name is up to 64 letters, digits, - and _")
        secret = secrets.token_hex(_SECRET_BYTES)
        with self._locked(self._path) as file:
            if name == CONSOLE or name in (each.name for each in _parsed(file.read())):
                raise InputError(f"there is a token called {name} already")
            file.write(json.dumps(Token(name, can_write, time.time(), _digest(secret))) + "\n")
        return secret

    def revoke(self, name: str) -> None:
        if name not in (each.name for each in self.listing()):
            raise InputError(f"no token is called {name}")
        if name == CONSOLE:
            self._console_path.unlink()
            return
        with self._locked(self._path) as file:
            kept = [json.dumps(each) + "\n" for each in _parsed(file.read()) if each.name != name]
            file.seek(0)
            file.writelines(kept)
            file.truncate()

    def listing(self) -> list[Token]:
        tokens = []
        if self._console_path.exists() and (secret := self._console_path.read_text().strip()):
            tokens.append(Token(CONSOLE, False, self._console_path.stat().st_mtime, _digest(secret)))
        if self._path.exists():
            with self._locked(self._path) as file:
                tokens += _parsed(file.read())
        return tokens

    def find(self, secret: str) -> Token | None:
        digest = _digest(secret)
        return next((each for each in self.listing() if hmac.compare_digest(each.digest, digest)), None)

    @contextmanager
    def _locked(self, path: Path) -> Iterator[IO[str]]:
        with os.fdopen(open_owned(self._store_path, path, os.O_RDWR), "r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file


def _parsed(text: str) -> list[Token]:
    return [Token(*json.loads(line)) for line in text.splitlines()]


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
