"""The config's sections for outputs."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from gaitid.workers.bus.events import Phase, Verdict
from gaitid.workers.capture.settings import Label


class MqttSettings(Struct, kw_only=True):
    url: str
    username: str | None = None
    password: str | None = None
    certificate: str | None = None
    prefix: Label = "gaitid"
    home_assistant: bool = False

    def __post_init__(self) -> None:
        _check_url(self.url, "mqtt", self.certificate)


class WebhookSettings(Struct, kw_only=True):
    url: str
    name: Label | None = None
    secret: Annotated[str, Meta(min_length=1)] | None = None
    certificate: str | None = None
    events: bool = True
    alerts: bool = False
    zones: list[Label] = []
    phases: list[Phase] = []
    verdicts: list[Verdict] = []

    def __post_init__(self) -> None:
        _check_url(self.url, "http", self.certificate)


def _check_url(url: str, scheme: str, certificate: str | None) -> None:
    """No message quotes it, as it may hold a password."""
    try:
        parts = urlsplit(url)
        is_sound = parts.hostname and parts.hostname.encode("idna") and parts.port != 0 and url.isprintable()
    except ValueError:
        is_sound = False
    if not is_sound or parts.scheme not in (scheme, f"{scheme}s"):
        raise ValueError(f"url must be like {scheme}://HOST:PORT or {scheme}s://HOST:PORT")
    if certificate and parts.scheme == scheme:
        raise ValueError(f"certificate is only for {scheme}s://")
