"""Commands on the gallery."""

from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.common import Options, command, note

if TYPE_CHECKING:
    from workers.bus.requests import Request

app = typer.Typer(help="List, show, export, rename and remove enrolled people.")


@command(app, "people list", name="list")
def list_people(options: Options) -> None:
    """List everybody who is enrolled."""
    from service.client import reader
    from workers.identification.listings import everybody

    people = []
    if options.config.store_path.exists():
        with reader(options.config.store_path) as connection:
            people = everybody(connection)
    options.table(people, times=["enrolled", "expires"])
    if not people:
        note(f"nobody is enrolled in {options.config.store}")


@command(app, "people show NAME")
def show(options: Options, name: str) -> None:
    """List a person's walks."""
    from service.client import reader
    from workers.identification.roster import Roster

    with reader(options.config.store_path) as connection:
        options.table(Roster(connection).walks_of(name), times=["added"])


@command(app, "people export NAME > person.json")
def export(options: Options, name: str) -> None:
    """Print all that is held on a person, as JSON."""
    import json

    from service.client import reader
    from service.person_export import export_person

    with reader(options.config.store_path) as connection:
        print(json.dumps(export_person(connection, name)))


@command(app, "people rename NAME NEW_NAME")
def rename(options: Options, name: str, new_name: str) -> None:
    """Change a person's name."""
    from workers.bus.requests import Rename

    _change(options, Rename(options.actor, name, new_name))
    options.emit({"renamed": name, "person": new_name}, f"renamed {name} to {new_name}")


@command(app, "people remove NAME --walk 3")
def remove(
    options: Options,
    name: str,
    walk: Annotated[int | None, typer.Option(help="Only this walk, as `people show` numbers it.")] = None,
) -> None:
    """Erase a person, or one of their walks."""
    from workers.bus.requests import Remove

    _change(options, Remove(options.actor, name, walk))
    options.emit(
        {"removed": name, "walk": walk}, f"removed {'' if walk is None else f'walk {walk} of '}{name}"
    )
    store_path = options.config.store_path
    for copy in sorted(store_path.parent.glob(f"{store_path.name}.*.backup")):
        note(f"{copy} is an older copy of the store, and may still hold them")


def _change(options: Options, request: "Request") -> None:
    from service.client import writer
    from workers.identification.store import open_store

    open_store(options.config.store_path).close()  # a mistyped path must not leave a new store behind
    with writer(options.config.store_path) as ask:
        ask(request)
