"""Commands that review past walks, and say whose they were."""

from typing import TYPE_CHECKING, Annotated

import typer

from gaitid.service.cli.common import Options, command, counted, local_time, note, printable, score_text
from gaitid.workers.common.errors import InputError

if TYPE_CHECKING:
    from gaitid.workers.bus.requests import LessonChange

app = typer.Typer()


@command(app, "teach 3fa85f NAME")
def teach(
    options: Options,
    track: Annotated[
        str | None, typer.Argument(help="Its id, or the first six characters. Join several with commas.")
    ] = None,
    name: Annotated[str | None, typer.Argument(help="Whose walk it was.")] = None,
    new: Annotated[bool, typer.Option("--new", help="They are not enrolled yet.")] = False,
    is_not: Annotated[
        str | None, typer.Option("--not", metavar="NAME", help="It was not this person.")
    ] = None,
    undo: Annotated[str | None, typer.Option(metavar="TRACK", help="Take back what was said of it.")] = None,
    same_person: Annotated[
        bool, typer.Option("--same-person", help="It is them, although the walk looks like somebody else's.")
    ] = False,
) -> None:
    """Add a past walk to a person, mark a name as wrong, or take a lesson back."""
    from gaitid.service.runtime.client import ask_store
    from gaitid.workers.bus.requests import Teach, Undo

    if sum(map(bool, (name, is_not, undo))) != 1 or bool(track) == bool(undo) or (new and not name):
        raise InputError("give TRACK NAME [--new], or TRACK --not NAME, or --undo TRACK")
    tracks = (track or undo or "").split(",")
    lesson = Teach(
        options.actor, tracks, name or is_not or "", is_not=not name, is_new=new, is_sure=same_person
    )
    for each in ask_store(options.config, Undo(options.actor, tracks) if undo else lesson).lessons:
        record = {"track": each.track, "person": each.person, "lesson": each.kind, "walks": each.walks}
        options.emit(record | {"repeated": each.repeated, "removed_person": each.removed_person}, _line(each))


@command(app, "review --last 5")
def review(
    options: Options, last: Annotated[int, typer.Option(min=1, max=100, help="How many groups to list.")] = 20
) -> None:
    """List the lessons that wait for a person, and the unnamed walks, grouped by walker."""
    import msgspec

    from gaitid.service.runtime.client import ask_store, reader
    from gaitid.workers.bus.requests import ListGroups

    with reader(options.config.store_path) as tables:
        waiting = tables.lessons.waiting()
    for each in waiting:
        record = {
            "track": each.track,
            "waiting": each.person,
            "zone": each.zone,
            "by": each.actor,
            "doubt": each.doubt,
        }
        options.emit(
            record, f"waiting: {each.actor} says that {each.track} was {each.person}, but {each.doubt}"
        )
    found = ask_store(options.config, ListGroups(0, last))
    for group in found.groups:
        latest = group.walks[0]
        nearest = ", ".join(f"{each.person} ({score_text(each.score)})" for each in group.suggestions)
        line = f"{counted(len(group.walks), 'walk')}, the last at {local_time(latest.time)} in {latest.zone}"
        line += f"; nearest: {nearest}" if nearest else ""
        options.emit(msgspec.to_builtins(group), line)
        if not options.as_json:
            print(printable(f"  gaitid teach {','.join(each.track[:8] for each in group.walks)} NAME"))
    if not options.config.review.keep:
        note("review is off, so no walk is kept for more than a minute; see review.keep in the config")
    elif found.total > len(found.groups) or not found.total:
        note(f"{counted(found.total, 'group')} of unnamed walks in all")


def _line(lesson: LessonChange) -> str:
    track, person = lesson.track, lesson.person
    if lesson.kind == "undone":
        removal = ", and removed them, as they had no other walk" if lesson.removed_person else ""
        return f"took back that {track} was, or was not, {person}{removal}"
    if lesson.repeated:
        return f"{track} is known {'as' if lesson.kind == 'is' else 'not to be'} {person} already"
    if lesson.kind == "is":
        return f"{track} was {person}: {counted(lesson.walks, 'walk')} added"
    if lesson.walks:
        return f"{track} was not {person}"
    return f"{track} was not {person}; but its walk is no longer kept, so that walker may be named so again"
