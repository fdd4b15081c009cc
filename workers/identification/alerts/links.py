"""Where to look at an alert: in the console, and in the site's own recorder."""

from datetime import UTC, datetime
from urllib.parse import quote

from gaitid.workers.bus.events import Alert
from gaitid.workers.identification.settings import AlertSettings

_BEFORE_S, _AFTER_S = 15, 15


def add_links(alert: Alert, settings: AlertSettings) -> None:
    if settings.console_url:
        alert.console_url = f"{settings.console_url.rstrip('/')}/#alerts/{alert.id}"
    if settings.recorder_url:
        time_s = int(alert.time)
        values = {
            "camera": alert.cameras[0],
            "zone": alert.zone,
            "time": time_s,
            "start": time_s - _BEFORE_S,
            "end": time_s + _AFTER_S,
            "iso": datetime.fromtimestamp(time_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        }
        alert.recorder_url = settings.recorder_url.format_map(
            {name: quote(str(value), safe="") for name, value in values.items()}
        )
