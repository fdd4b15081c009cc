"""A simulated month in which an operator confirms ten groups a day: `python -m benchmarks.teaching [PLOT.png]`.

Twenty residents and twenty strangers each pass one camera four times a day, in one of their five outfits. The
residents are enrolled in the first. When asked to think again, the operator repeats one mistake in twenty.
"""

import sys
import tempfile
from collections import Counter
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.door import CAMERA, Door
from gaitid.service.lab.simulation.people import random_outfit, with_bag, with_coat
from gaitid.service.lab.training.simulated import Look, cycle_of, usual_person
from gaitid.workers.bus.messages import Cycle
from gaitid.workers.bus.requests import (
    Discard,
    Enroll,
    Enrolment,
    Group,
    Groups,
    ListGroups,
    Refused,
    Teach,
    Walk,
)
from gaitid.workers.identification.settings import ReviewSettings

RESIDENTS, STRANGERS, DAYS, PASSES, LESSONS = 20, 20, 30, 4, 10
WRONG_SHARE = 0.05
MISTAKES = ("no wrong lessons", "a wrong name at random", "a stranger taught as the top suggestion")
_FIRST_SEED = 60_000_000
_CYCLES = 2
_LOOK = Look.random(np.random.default_rng(_FIRST_SEED))._replace(size=1.0, loss_share=0.0)

Month = list[list[list[Cycle]]]  # of one person: by day, then by pass. Day 0 is the enrolment


def month_of(number: int) -> Month:
    rng = np.random.default_rng(_FIRST_SEED + number)
    person = usual_person(rng)
    outfits = [
        person.outfit,
        random_outfit(rng),
        with_bag(random_outfit(rng), rng),
        with_coat(random_outfit(rng), rng),
    ]
    outfits.append(with_bag(with_coat(random_outfit(rng), rng), rng))
    days = []
    for day in range(DAYS + 1):
        dressed = person.wearing(outfits[rng.integers(len(outfits)) if day else 0])
        walks = [(dressed.on_another_walk(rng), 90 + 180 * (n % 2) + rng.normal(0, 3)) for n in range(PASSES)]
        days.append(
            [[cycle_of(walker, view_deg, _LOOK, rng) for _ in range(_CYCLES)] for walker, view_deg in walks]
        )
    for cycle in (cycle for day in days for walk in day for cycle in walk):
        cycle.scene = f"{CAMERA} 320x240"
    return days


class Operator:
    def __init__(self, door: Door, mistake: str) -> None:
        self.counts = Counter[str]()
        self._door, self._mistake, self._rng = door, mistake, np.random.default_rng(1)

    def review(self, truth: dict[str, int]) -> None:
        found = self._door.ask(ListGroups(0, 100))
        assert isinstance(found, Groups)
        owners = [Counter(truth[each.track] for each in group.walks) for group in found.groups]
        self.counts.update(groups=len(owners), mixed=sum(len(each) > 1 for each in owners))
        labelled = [
            (group, each.most_common(1)[0][0]) for group, each in zip(found.groups, owners, strict=True)
        ]
        strangers = [group for group, owner in labelled if owner >= RESIDENTS]
        for group, owner in [each for each in labelled if each[1] < RESIDENTS][:LESSONS]:
            if self._mistake == MISTAKES[0] or self._rng.random() > WRONG_SHARE:
                self._teach(group, str(owner), "right")
                continue
            stranger = strangers.pop(self._rng.integers(len(strangers)))
            if self._mistake == MISTAKES[1]:
                other = (owner + self._rng.integers(1, RESIDENTS)) % RESIDENTS
                self._teach(group if self._rng.random() < 0.5 else stranger, str(other), "wrong")
            else:
                self._teach(stranger, stranger.suggestions[0].person, "wrong")
        tracks = list(truth)  # as review.keep would
        for first in range(0, len(tracks), 50):
            self._door.ask(Discard("operator", tracks[first : first + 50]))

    def _teach(self, group: Group, name: str, kind: str) -> None:
        request = Teach("operator", [each.track for each in group.walks], name)
        self.counts[kind] += 1
        if isinstance(self._door.ask(request), Refused):
            self.counts[f"{kind}, doubted"] += 1
            request.is_sure = True
            if kind == "right" or self._rng.random() < WRONG_SHARE:
                self._door.ask(request)


def run(months: list[Month], mistake: str) -> np.ndarray:
    """For each day, in percent: residents' passes named, residents' misnamed, and strangers' named at any moment."""
    with tempfile.TemporaryDirectory() as folder:
        door = Door(Path(folder, "gaitid.db"), ReviewSettings(keep="24h"))
        enrolments = [
            Enrolment(str(n), [Walk(CAMERA, each) for each in months[n][0]]) for n in range(RESIDENTS)
        ]
        door.ask(Enroll("operator", enrolments))
        operator, days = Operator(door, mistake), []
        for day in range(1, DAYS + 1):
            ends = [
                (n, door.walk(month[day][each])) for each in range(PASSES) for n, month in enumerate(months)
            ]
            own = [(str(n), end) for n, end in ends if n < RESIDENTS]
            days.append(
                [
                    np.mean([end.person == name for name, end in own]),
                    np.mean([bool(set(end.named) - {name}) for name, end in own]),
                    np.mean([bool(end.named) for n, end in ends if n >= RESIDENTS]),
                ]
            )
            operator.review({end.track: n for n, end in ends})
    shares = 100 * np.array(days)
    print(
        f"{mistake}: named on days 1, 10 and 30 {shares[[0, 9, -1], 0].round()},",
        f"from day 10 on {shares[9:, 0].mean():.1f};",
        f"misnamed {shares[:, 1].mean():.2f}, worst day {shares[:, 1].max():.1f};",
        f"strangers {shares[:, 2].mean():.2f}, worst day {shares[:, 2].max():.1f}; {dict(operator.counts)}",
        flush=True,
    )
    return shares


def plot(results: list[np.ndarray], path: str) -> None:
    from matplotlib.figure import Figure

    figure, days = Figure((9, 3.4), layout="constrained"), np.arange(1, DAYS + 1)
    left, right = figure.subplots(1, 2)
    for mistake, shares in zip(MISTAKES, results, strict=True):
        left.plot(days, shares[:, 0], label=mistake)
        right.plot(days, shares[:, 2])
    left.set(xlabel="day", ylabel="% of 80 passes", title="Residents named (simulated)", ylim=(0, 101))
    right.set(xlabel="day", title="Strangers named (simulated)")
    right.axhline(1, color="grey", linestyle=":")
    left.legend(loc="lower right", fontsize=8)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    with get_context("fork").Pool() as pool:
        everybody = pool.map(month_of, range(RESIDENTS + STRANGERS))
        curves = pool.starmap(run, [(everybody, each) for each in MISTAKES])
    if len(sys.argv) > 1:
        plot(curves, sys.argv[1])
