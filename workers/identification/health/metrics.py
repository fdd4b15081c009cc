"""Health as Prometheus metrics. No metric holds a person's name."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from gaitid.workers.bus.messages import CameraState
from gaitid.workers.common.errors import InputError
from gaitid.workers.identification.health.state import Health


def serve_metrics(health: Health, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(_HealthCollector(health))
    try:
        start_http_server(port, "127.0.0.1", registry)
    except OSError as error:
        raise InputError(f"cannot serve metrics on port {port}: {error.strerror}") from error


class _HealthCollector(Collector):
    def __init__(self, health: Health) -> None:
        self._health = health

    def collect(self) -> Iterator[Metric]:
        snapshot = self._health.snapshot
        if not snapshot:
            return
        yield GaugeMetricFamily("gaitid_healthy", "1 if there is no problem", snapshot["state"] == "ok")
        yield GaugeMetricFamily("gaitid_people", "People enrolled", snapshot["people"])
        yield GaugeMetricFamily("gaitid_last_seq", "The latest event's number", snapshot["seq"])
        problems = GaugeMetricFamily("gaitid_problem", "1 for each part with a problem", labels=["part"])
        states = GaugeMetricFamily(
            "gaitid_camera_state", "1 for its present state", labels=["camera", "state"]
        )
        rates = GaugeMetricFamily("gaitid_camera_fps", "New frames a second", labels=["camera"])
        walkers = GaugeMetricFamily("gaitid_camera_walkers", "Walkers in view", labels=["camera"])
        usable = GaugeMetricFamily(
            "gaitid_camera_usable_share", "Of its recent walkers, those who gave evidence", labels=["camera"]
        )
        dropped = CounterMetricFamily("gaitid_frames_dropped", "Frames not looked at", labels=["camera"])
        tracks = CounterMetricFamily("gaitid_tracks", "Ended tracks", labels=["zone", "verdict"])
        behind = GaugeMetricFamily("gaitid_output_behind", "Events not yet delivered", labels=["output"])
        for name, output in snapshot["outputs"].items():
            behind.add_metric([name], output["behind"])
        for part in snapshot["problems"]:
            problems.add_metric([part], 1)
        for name, camera in snapshot["cameras"].items():
            for state in get_args(CameraState):
                states.add_metric([name, state], state == camera["state"])
            for family, field in ((rates, "fps"), (walkers, "walkers"), (dropped, "dropped")):
                family.add_metric([name], camera[field])
            if camera["usable"] is not None:
                usable.add_metric([name], camera["usable"])
        for labels, count in list(self._health.verdicts.items()):
            tracks.add_metric(labels, count)
        yield from (problems, states, rates, walkers, usable, dropped, tracks, behind)
