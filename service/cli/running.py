"""Commands for the running service."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gaitid.service.cli.common import (
    MatcherOption,
    Options,
    answer_of,
    command,
    counted,
    local_time,
    note,
    printable,
    progress,
)
from gaitid.workers.common.errors import InputError

if TYPE_CHECKING:
    from gaitid.service.config import Config

app = typer.Typer()
_RELOAD_TIMEOUT_S = 300.0  # a new kind of camera may have kernels to compile


@command(app, "run -c config.yaml")
def run(
    options: Options,
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(help="Run just these here: capture, vision, identification, or a worker's name."),
    ] = None,
    matcher: MatcherOption = None,
) -> None:
    """Run the service, until it is stopped or all of its recordings have finished."""
    from gaitid.service.config import DEFAULT_PATH
    from gaitid.service.runtime.supervisor import run_service

    def read_config() -> Config:
        fresh = dataclasses.replace(options)
        fresh.matching(matcher)
        fresh.config.log.format = "json" if options.as_json else fresh.config.log.format
        return fresh.config

    if more and not only:
        raise InputError(f"unexpected {more[0]!r}; name a config with -c FILE")
    if not run_service(options.config_path or DEFAULT_PATH, read_config, [*(only or []), *(more or [])]):
        raise typer.Exit(2)


@command(app, "reload")
def reload(options: Options) -> None:
    """Apply the changed config to the running service. If it is refused, the old one runs on."""
    for answer in _ask_supervisors(options, "reload", _RELOAD_TIMEOUT_S):
        if "refused" in answer:
            raise InputError(f"{answer['refused']}; the old config runs on")
        labels = {"changed": "changed", "started": "workers started", "stopped": "workers stopped"}
        changes = [f"{label}: {', '.join(answer[key])}" for key, label in labels.items() if answer[key]]
        options.emit(answer, "; ".join([f"reloaded {answer['file']}", *(changes or ["nothing has changed"])]))


@command(app, "workers")
def workers(options: Options) -> None:
    """List the worker processes on this host. Exits 1 if one is not at work."""
    records = [each for answer in _ask_supervisors(options, "workers", 3.0) for each in answer["workers"]]
    options.table(records)
    raise typer.Exit(0 if all(each["pid"] for each in records) else 1)


@command(app, "watch --zone lobby --since 1042")
def watch(
    options: Options,
    zone: Annotated[str | None, typer.Option(help="Only this zone.")] = None,
    since: Annotated[
        int | None, typer.Option(min=0, help="First catch up from after this sequence number.")
    ] = None,
    key: Annotated[str, typer.Option(help="The subscriber's key to use, where events need one.")] = "",
) -> None:
    """Print a running service's events as they happen."""
    from gaitid.service.runtime.layout import links_for
    from gaitid.workers.bus.events import ALERT_PREFIX
    from gaitid.workers.bus.subscriber import NEW_EPOCH, Subscriber

    links = links_for(options.config, key)
    subscriber = Subscriber(links, since)
    while True:
        for topic, message in subscriber.messages(5.0):
            if topic == NEW_EPOCH:
                note(
                    f"the journal was restored: new epoch {message['epoch']}, going on after {message['seq']}"
                )
            elif topic == "gallery":
                options.emit(
                    message,
                    f"{local_time(message['time'])}  {message['change']} {message['person'] or message['person_id']}",
                )
            elif topic == "lesson" and zone in (None, message["zone"]):
                said = f"{message['zone']}  {message['track'][:6]}  lesson  {message['change']} {message['person']}"
                options.emit(message, f"{local_time(message['time'])}  {said}")
            elif topic.startswith(ALERT_PREFIX) and zone in (None, message["zone"]):
                options.emit(message, alert_line(message))
            elif topic != "health" and zone in (None, message["zone"]):
                options.emit(message, event_line(message))
        note(f"no heartbeat from {links.events.endpoint}; still listening")


@command(app, "status")
def status(options: Options) -> None:
    """Show the service's health. Exits 0 if all is well, 1 if there is a problem, 3 if it is not running."""
    from gaitid.service.runtime.layout import private_link
    from gaitid.workers.bus.subscriber import ask
    from gaitid.workers.store.files import running_service

    runtime_dir = running_service(options.config.store_path)
    health = ask(private_link(runtime_dir, "questions"), {}) if runtime_dir else None
    if health is None:
        state = "not answering" if runtime_dir else "not running"
        options.emit({"state": state}, f"the service on {options.config.store} is {state}")
        raise typer.Exit(3)
    people = counted(health["people"], "person", "people")
    options.emit(health, f"{health['state']}: {people} enrolled, last event {health['seq']}")
    if not options.as_json:
        options.table([{"camera": name, **camera} for name, camera in health["cameras"].items()])
        options.table([{"output": name, **output} for name, output in health["outputs"].items()])
        options.table([{"part": part, "problem": problem} for part, problem in health["problems"].items()])
        options.table([{"part": part, "notice": notice} for part, notice in health["notices"].items()])
    raise typer.Exit(0 if health["state"] == "ok" else 1)


@command(app, "check lobby-thermal --walk")
def check(
    options: Options,
    cameras: Annotated[list[str] | None, typer.Argument(help="Default: all of them.")] = None,
    walk: Annotated[
        bool, typer.Option("--walk", help="Watch a trial walk, and advise on the camera's placement.")
    ] = False,
    seconds: Annotated[
        float | None, typer.Option(min=0.5, max=600, help="To watch each. Default: 3, or 20 with --walk.")
    ] = None,
) -> None:
    """Check the config and open each camera. Exits 1 if one has a problem."""
    from gaitid.service.analysis.camera_check import check_camera
    from gaitid.service.analysis.placement import advice_on_angles

    config, records = options.config, []
    if not config.cameras or not set(cameras or ()) <= config.cameras.keys():
        raise InputError(f"no such camera in the config; it has {', '.join(config.cameras) or 'none'}")
    for name in progress(cameras or list(config.cameras), "Watching"):
        if walk and config.cameras[name].is_live:
            note(f"Walk past {name} now, as people will.")
        records.append(check_camera(name, config.cameras[name], seconds or (20 if walk else 3), walk))
    has_problem = any(record["problem"] or record.get("advice") for record in records)
    lines = [] if options.as_json else [line for record in records for line in _taken_details(record)]
    options.table(records)
    for line in lines:
        print(printable(line))
    for line in advice_on_angles(config.cameras.values()) if walk else ():
        note(line)
    raise typer.Exit(int(has_problem))


@command(app, "console")
def console(options: Options) -> None:
    """Print the web console's address, with its token."""
    from gaitid.service.console.tokens import Tokens

    if not options.config.console_port:
        raise InputError("the console is off; set console_port in the config, and run `gaitid reload`")
    url = Tokens(options.config.store_path).console_url(options.config.console_port)
    options.emit({"url": url}, url)


def event_line(event: dict[str, Any]) -> str:
    answer = "walker in view" if event["phase"] == "new" else answer_of(event)
    sensors = f" by {' and '.join(event['evidence'])}" if event["evidence"] else ""
    answer += sensors + (f", going {event['direction']}" if event.get("direction") else "")
    return (
        f"{local_time(event['time'])}  {event['zone']}  {event['track'][:6]}  {event['phase']:<6}  {answer}"
    )


def alert_line(alert: dict[str, Any]) -> str:
    what = f"{alert['rule']} {alert['change']}: {alert['person'] or alert['verdict']}"
    return f"{local_time(alert['time'])}  {alert['zone']}  {alert['id'][:6]}  alert   {what}"


def _ask_supervisors(options: Options, word: str, timeout_s: float) -> Iterator[Any]:
    from gaitid.service.runtime.control import ask_supervisor
    from gaitid.workers.store.files import running_supervisors

    folders = running_supervisors(options.config.store_path)
    if not folders:
        raise InputError(f"no service is running on {options.config.store}")
    return (ask_supervisor(folder, word, timeout_s) for folder in folders)


def _taken_details(record: dict[str, Any]) -> list[str]:
    """What is too long for the table."""
    lines = [f"offers {mode}" for mode in record.pop("modes", [])] + record.pop("remarks", [])
    if "advice" in record:
        lines += record.pop("advice") or ["well placed"]
    return [f"{record['camera']}: {line}" for line in lines]
