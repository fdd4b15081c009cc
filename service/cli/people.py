"""Commands on the gallery."""

from typing import Annotated

import typer

from gaitid.service.cli.common import Options, command, local_time, note
from gaitid.service.operations.moments import expiry_of

app = typer.Typer(help="List, show, export, rename, renew and remove enrolled people.")


@command(app, "people list", name="list")
def list_people(options: Options) -> None:
    """List everybody who is enrolled."""
    from gaitid.service.runtime.client import reader
    from gaitid.workers.store.database import is_new
    from gaitid.workers.store.people import TOP_UP_ADVICE

    people = []
    if not is_new(options.config.store_path):
        with reader(options.config.store_path) as tables:
            people = tables.people.listing()
    if not options.as_json:
        people = [{key: value for key, value in each.items() if key != "person_id"} for each in people]
    options.table(people, times=["enrolled", "expires"])
    if any(each["note"] == "top up" for each in people):
        note(f"top up: {TOP_UP_ADVICE}")
    if not people:
        note(f"nobody is enrolled in {options.config.store}")


@command(app, "people show NAME")
def show(options: Options, name: str) -> None:
    """List a person's walks."""
    from gaitid.service.runtime.client import reader

    with reader(options.config.store_path) as tables:
        options.table(tables.walks.listing(tables.people.named(name)), times=["added"])


@command(app, "people export NAME > person.json")
def export(options: Options, name: str) -> None:
    """Print all that is held on a person, as JSON."""
    import json

    from gaitid.service.runtime.client import reader
    from gaitid.workers.store.queries import export_person

    with reader(options.config.store_path) as tables:
        print(json.dumps(export_person(tables, tables.people.named(name))))


@command(app, "people rename NAME NEW_NAME")
def rename(options: Options, name: str, new_name: str) -> None:
    """Change a person's name."""
    from gaitid.service.operations.people import person_id_of
    from gaitid.service.runtime.client import ask_store
    from gaitid.workers.bus.requests import Rename

    ask_store(options.config, Rename(options.actor, person_id_of(options.config, name), new_name))
    options.emit({"renamed": name, "person": new_name}, f"renamed {name} to {new_name}")


@command(app, "people renew NAME 90d")
def renew(
    options: Options,
    name: str,
    expires: Annotated[str, typer.Argument(help="A date, a span like 90d, or never.")],
) -> None:
    """Change when a person's enrolment expires."""
    from gaitid.service.operations.people import person_id_of
    from gaitid.service.runtime.client import ask_store
    from gaitid.workers.bus.requests import Renew

    expires_s = expiry_of(expires)
    ask_store(options.config, Renew(options.actor, person_id_of(options.config, name), expires_s))
    until = f"until {local_time(expires_s)}" if expires_s else "with no expiry"
    options.emit({"person": name, "expires": expires_s}, f"{name} is enrolled {until}")


@command(app, "people remove NAME --walk 3")
def remove(
    options: Options,
    name: str,
    walk: Annotated[int | None, typer.Option(help="Only this walk, as `people show` numbers it.")] = None,
) -> None:
    """Erase a person, or one of their walks."""
    from gaitid.service.operations import people
    from gaitid.workers.bus.requests import Remove

    request = Remove(options.actor, people.person_id_of(options.config, name), walk)
    removal = people.remove(options.config, request)
    copies = list(map(str, removal.copies))
    what = name if removal.removed_person else f"walk {walk} of {name}"
    options.emit(
        {"removed": name, "walk": walk, "wiped": removal.is_wiped, "copies": copies}, f"removed {what}"
    )
    if not removal.is_wiped:
        note(
            "Their bytes are still in the file, as another program is reading it or the disk is full. "
            "The service, or the next change, wipes them once it can."
        )
    for copy in copies:
        note(f"{copy} is a copy of the store that still holds {what}")
