"""The evaluate commands."""

import json
from pathlib import Path
from typing import Annotated

import typer

from service.cli.common import Options, PeopleOption, RigOption, command, note, progress

app = typer.Typer(help="Measure accuracy on a folder of people.")


@command(app, "evaluate trajectories data/gist")
def trajectories(
    options: Options,
    folder: Annotated[
        Path, typer.Argument(help="A folder for each person, of CSV files or stereo recordings.")
    ],
    people: PeopleOption = None,
    rig: RigOption = None,
    repeats: Annotated[int, typer.Option(min=1, max=10_000)] = 50,
) -> None:
    """Recognition from head trajectories: the paper's ten feature sets, and ours."""
    from service.evaluation.people import people_in
    from service.evaluation.trajectories import FEATURE_SETS, evaluate
    from service.offline import Analysis
    from workers.capture.recordings import find_recordings
    from workers.head.features import features_of
    from workers.head.strides import joined

    paths = [(person.name, path) for person in people_in(folder, people) for path in find_recordings(person)]
    walks = []
    for person, path in progress(paths, "Reading"):
        strides = max(
            (walk.strides for walk in Analysis(path, options.camera(None, rig=rig)).walks()),
            key=len,
            default=[],
        )
        walks.append((person, features_of(joined(strides)) if strides else None))
    result = evaluate(walks, repeats, lambda sets: progress(sets, "Testing"))
    if options.as_json:
        print(json.dumps(result))
        return
    paper = {name: percent for name, (_, percent) in FEATURE_SETS.items()}
    options.table(
        [{"set": n, "rank-1 %": p, "paper, 45 people": paper.get(n)} for n, p in result["rank1"].items()]
    )
    note(f"{result['people']} people, {result['walks']} walks, {result['unusable']} of them unusable")
