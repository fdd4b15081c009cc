"""Commands on the gallery."""

from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.common import Options, command, expiry_of, local_time, note

if TYPE_CHECKING:
    from workers.bus.requests import Changed, Request

app = typer.Typer(help="List, show, export, rename, renew and remove enrolled people.")


@command(app, "people list", name="list")
def list_people(options: Options) -> None:
    """List everybody who is enrolled."""
    from service.client import reader
    from workers.store.database import is_new

    people = []
    if not is_new(options.config.store_path):
        with reader(options.config.store_path) as tables:
            people = tables.people.listing()
    options.table(people, times=["enrolled", "expires"])
    if not people:
        note(f"nobody is enrolled in {options.config.store}")


@command(app, "people show NAME")
def show(options: Options, name: str) -> None:
    """List a person's walks."""
    from service.client import reader

    with reader(options.config.store_path) as tables:
        options.table(tables.walks.listing(tables.people.named(name)), times=["added"])


@command(app, "people export NAME > person.json")
def export(options: Options, name: str) -> None:
    """Print all that is held on a person, as JSON."""
    import json

    from service.client import reader
    from workers.store.export import export_person

    with reader(options.config.store_path) as tables:
        print(json.dumps(export_person(tables, name)))


@command(app, "people rename NAME NEW_NAME")
def rename(options: Options, name: str, new_name: str) -> None:
    """Change a person's name."""
    from workers.bus.requests import Rename

    _change(options, Rename(options.actor, name, new_name))
    options.emit({"renamed": name, "person": new_name}, f"renamed {name} to {new_name}")


@command(app, "people renew NAME 90d")
def renew(
    options: Options,
    name: str,
    expires: Annotated[str, typer.Argument(help="A date, a span like 90d, or never.")],
) -> None:
    """Change when a person's enrolment expires."""
    from workers.bus.requests import Renew

    expires_s = None if expires.lower() == "never" else expiry_of(expires)
    _change(options, Renew(options.actor, name, expires_s))
    until = f"until {local_time(expires_s)}" if expires_s else "with no expiry"
    options.emit({"person": name, "expires": expires_s}, f"{name} is enrolled {until}")


@command(app, "people remove NAME --walk 3")
def remove(
    options: Options,
    name: str,
    walk: Annotated[int | None, typer.Option(help="Only this walk, as `people show` numbers it.")] = None,
) -> None:
    """Erase a person, or one of their walks."""
    from workers.bus.requests import Remove
    from workers.store.files import copies_holding

    changed = _change(options, Remove(options.actor, name, walk))
    copies = [str(path) for path in copies_holding(options.config.store_path, changed.erased_ids)]
    what = name if walk is None else f"walk {walk} of {name}"
    options.emit(
        {"removed": name, "walk": walk, "wiped": changed.is_wiped, "copies": copies}, f"removed {what}"
    )
    if not changed.is_wiped:
        note(
            "Their bytes are still in the file, as another program is reading it or the disk is full. "
            "The service, or the next change, wipes them once it can."
        )
    for copy in copies:
        note(f"{copy} is a copy of the store that still holds {what}")


def _change(options: Options, request: "Request") -> "Changed":
    from service.client import reader, writer

    with reader(options.config.store_path):
        pass  # a mistyped path must not leave a new store behind
    with writer(options.config) as ask:
        changed: Changed = ask(request)
    return changed
