"""Commands for looking after a site: its journal, its backups and its keys."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from gaitid.service.cli.common import FromOption, Options, ToOption, command, note
from gaitid.service.operations.moments import moment_of
from gaitid.workers.common.errors import InputError

app = typer.Typer()
keys_app = typer.Typer(help="Keys for links that other hosts can reach.")


@command(app, "events --from 2027-01-04 --to 2027-01-05 --csv")
def events(
    options: Options,
    start: FromOption = None,
    end: ToOption = None,
    zone: str | None = None,
    camera: str | None = None,
    person: str | None = None,
    phase: Literal["new", "update", "end"] | None = None,
    verdict: Literal["identified", "unknown", "insufficient"] | None = None,
    since: Annotated[
        int | None, typer.Option(min=0, max=2**62, help="Only after this sequence number.")
    ] = None,
    last: Annotated[int | None, typer.Option(min=1, max=2**62, help="Only the latest so many.")] = None,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")
    ] = False,
    audit: Annotated[bool, typer.Option("--audit", help="Print the audit trail instead.")] = False,
) -> None:
    """Query and export the journal."""
    from gaitid.service.runtime.client import reader
    from gaitid.workers.store.queries import Query

    from_s, to_s = (moment_of(text) if text else None for text in (start, end))
    with reader(options.config.store_path) as tables:
        if audit:
            options.table(tables.audit.between(from_s, to_s, last), ["time"])
        else:
            form = "csv" if as_csv else "json" if options.as_json else "text"
            query = Query(from_s, to_s, zone, person, verdict, phase, camera, since, last=last)
            sys.stdout.writelines(query.lines(tables, form))


@command(app, "backup monday.db")
def backup(options: Options, output: Annotated[Path, typer.Argument(help="A new file.")]) -> None:
    """Copy the store, whether or not the service is running."""
    from gaitid.service.runtime.client import reader
    from gaitid.workers.store.backup import write_backup

    with reader(options.config.store_path) as tables:
        write_backup(tables, output)
    options.emit({"backup": str(output)}, f"backed up to {output}")


@command(app, "restore monday.db")
def restore(options: Options, backup_file: Path) -> None:
    """Put a backup in the store's place. Whoever was removed stays removed, and the latest expiries hold."""
    from gaitid.service.runtime import restoring

    old_store, dropped, renamed = restoring.restore(options.config, backup_file, options.actor)
    record = {"restored": str(backup_file), "dropped": dropped, "renamed": renamed}
    changes = [f"dropped {name}, who is not in the backup" for name in dropped]
    changes += [f"renamed {name} to {new_name}, as in the backup" for name, new_name in renamed.items()]
    options.emit(record, "; ".join([f"restored {backup_file}", *changes]))
    if old_store:
        holds = "biometric data, of those who were dropped too" if dropped else "biometric data"
        note(f"The old store is kept as {old_store}. It holds {holds}: delete it once you are sure.")


@command(keys_app, "keys init")
def init(options: Options) -> None:
    """Make the service's own keys, where they do not exist yet."""
    from gaitid.workers.bus.security import ROLES

    for role in ROLES:
        if not (_keys_folder(options) / f"{role}.key").exists():
            _make_key(options, _keys_folder(options), role)


@command(keys_app, "keys add door-display")
def add(options: Options, name: str) -> None:
    """Make and list a subscriber's key. It can read events and health, and nothing else."""
    path = _subscriber_key(options, name)
    if path.exists():
        raise InputError(f"there is a key called {name} already")
    _make_key(options, path.parent, name)
    note(f"Give the subscriber {path}_secret and {_keys_folder(options) / 'identification.key'}")


@command(keys_app, "keys list", name="list")
def list_keys(options: Options) -> None:
    """List the keys."""
    from gaitid.workers.bus.security import read_key

    paths = sorted(_keys_folder(options).glob("**/*.key"))
    options.table([{"key": str(path), "public": read_key(path)[0].decode()} for path in paths])


@command(keys_app, "keys revoke door-display")
def revoke(options: Options, name: str) -> None:
    """Refuse a subscriber's key from its next connection on."""
    path = _subscriber_key(options, name)
    path.unlink()
    path.with_suffix(".key_secret").unlink(missing_ok=True)
    options.emit({"revoked": name}, f"revoked {name}; restart the service to drop a connection that is open")


def _keys_folder(options: Options) -> Path:
    return Path(options.config.keys or (options.config_path or Path("config.yaml")).with_name("keys"))


def _subscriber_key(options: Options, name: str) -> Path:
    if not re.fullmatch(r"\w[\w-]{0,63}", name, re.ASCII):
        raise InputError("a key's name is up to 64 letters, digits, - and _")
    return _keys_folder(options) / "subscribers" / f"{name}.key"


def _make_key(options: Options, folder: Path, name: str) -> None:
    import zmq.auth

    os.umask(0o077)
    folder.mkdir(parents=True, exist_ok=True)
    public, _ = zmq.auth.create_certificates(folder, name)
    options.emit({"key": public}, f"made {public}")
