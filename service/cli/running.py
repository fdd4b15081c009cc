"""Commands for the running service."""

from typing import Annotated, Any

import typer

from service.cli.common import MatcherOption, Options, answer_of, command, local_time

app = typer.Typer()


@command(app, "run -c config.yaml")
def run(options: Options, matcher: MatcherOption = None) -> None:
    """Run the service, until it is stopped or all of its recordings have finished."""
    from service.logs import set_up_logs
    from service.supervisor import run_service
    from workers.capture.replay import check_readable

    config = options.config
    options.matching(matcher)
    check_readable(config.cameras)
    config.log.format = "json" if options.as_json else config.log.format
    set_up_logs(config.log)
    if not run_service(config):
        raise typer.Exit(2)


@command(app, "watch --zone lobby")
def watch(options: Options, zone: Annotated[str | None, typer.Option(help="Only this zone.")] = None) -> None:
    """Print a running service's events as they happen."""
    from service.subscriber import Subscriber

    subscriber = Subscriber(options.config.events.endpoint, zone)
    while True:
        for event in subscriber.events(1.0):
            options.emit(event, event_line(event))


def event_line(event: dict[str, Any]) -> str:
    answer = "walker in view" if event["phase"] == "new" else answer_of(event)
    sensors = f" by {' and '.join(event['evidence'])}" if event["evidence"] else ""
    return f"{local_time(event['time'])}  {event['zone']}  {event['track'][:6]}  {event['phase']:<6}  {answer}{sensors}"
