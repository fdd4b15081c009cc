"""Commands on the gallery."""

import time
from pathlib import Path
from typing import Annotated

import typer

from gaitid.service.cli.common import Options, command, counted, local_time, note
from gaitid.service.operations.moments import expiry_of
from gaitid.workers.common.errors import InputError

app = typer.Typer(help="List, show, change, export, import and remove enrolled people.")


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


@command(app, "people import person.json", name="import")
def import_person(
    options: Options,
    file: Annotated[Path, typer.Argument(help="From `gaitid people export`.")],
    name: Annotated[str | None, typer.Option(help="Enrol them under this name instead.")] = None,
    expires: Annotated[
        str | None, typer.Option(help="A date, a span like 90d, or never. Default: the file's.")
    ] = None,
) -> None:
    """Enrol somebody who was exported, with their walks, groups, external id and expiry."""
    from gaitid.service.operations.enrolment import Enroller, Terms
    from gaitid.service.operations.importing import read_export

    exported, walks = read_export(file)
    expires_s = expiry_of(expires) if expires else exported.expires
    if expires_s and expires_s < time.time():
        raise InputError(
            f"{file}: their enrolment expired on {local_time(expires_s)}; give --expires to renew it"
        )
    terms = Terms(
        options.actor,
        expires_s=expires_s,
        is_new=True,
        origins=exported.origins,
        groups=exported.groups,
        external_id=exported.external_id,
    )
    enroller = Enroller(options.config)
    (report,) = enroller.store([enroller.described(name or exported.person, walks)], terms)
    options.emit(report, f"imported {report['person']}, with {counted(report['total'], 'walk')}")
    if lookalike := report["likely_duplicate_of"]:
        note(f"WARNING: walks very like {lookalike}; if they are one person, neither will be named")


@command(app, "people set NAME --groups staff,night --external-id 0042", name="set")
def classify(
    options: Options,
    name: str,
    groups: Annotated[
        str | None, typer.Option(help="All of their groups, with commas between; '' for none.")
    ] = None,
    external_id: Annotated[
        str | None, typer.Option(help="Such as their badge's number; '' for none.")
    ] = None,
) -> None:
    """Put a person in groups, for alerts, or give them the id that another system knows them by."""
    from gaitid.service.operations.people import person_id_of
    from gaitid.service.runtime.client import ask_store, reader
    from gaitid.workers.bus.requests import Classify

    if groups is None and external_id is None:
        raise InputError("give --groups, --external-id, or both")
    person_id, listed = person_id_of(options.config, name), None if groups is None else groups.split(",")
    ask_store(options.config, Classify(options.actor, person_id, listed, external_id))
    with reader(options.config.store_path) as tables:
        record = tables.people.record_of(tables.people.with_uid(person_id))
    in_groups = ", ".join(record["groups"]) or "none"
    options.emit(
        record, f"{record['person']}: groups {in_groups}; external id {record['external_id'] or 'none'}"
    )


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
