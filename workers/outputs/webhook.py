"""Posts each message as signed JSON."""

import base64
import hashlib
import hmac
import http.client
import json
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from gaitid.workers.bus.events import ALERT_PREFIX
from gaitid.workers.outputs.destination import TIMEOUT_S, Message, Undelivered, cause_of, tls_context
from gaitid.workers.outputs.settings import WebhookSettings
from gaitid.workers.outputs.timed_socket import timed_socket


class Webhook:
    """http.client follows no redirect and uses no proxy, so a name goes only where the config says."""

    def __init__(self, settings: WebhookSettings, number: int, twins: int) -> None:
        """`twins` is how many before it have the same address."""
        self.name = f"webhook {settings.name or number}"
        self.key = (
            f"webhook-{settings.name or hashlib.sha256(f'{settings.url} {twins}'.encode()).hexdigest()[:16]}"
        )
        self._settings, parts = settings, urlsplit(settings.url)
        self._headers = {"Content-Type": "application/json", "User-Agent": "gaitid"}
        self._target = quote(
            (parts.path or "/") + (f"?{parts.query}" if parts.query else ""), "%/?&=+:@!$,;'()*~"
        )
        self._tls = tls_context(settings.certificate) if parts.scheme == "https" else None
        host = parts.hostname or ""
        self._connection = (
            http.client.HTTPSConnection(host, parts.port or http.client.HTTPS_PORT, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(host, parts.port or http.client.HTTP_PORT)
        )
        if parts.username:
            credentials = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(credentials.encode()).decode()}"

    def deliver(self, messages: Sequence[Message]) -> Iterator[int]:
        for topic, body in messages:
            if self._wants(topic, body):
                self._post(json.dumps({"topic": topic} | body).encode())
            yield body["seq"]

    def refresh(self, health: dict[str, Any] | None) -> None:
        """A webhook has no state to keep current."""

    def close(self) -> None:
        self._connection.close()

    def _wants(self, topic: str, body: dict[str, Any]) -> bool:
        """A filter applies to the messages that have its field, so a removal always gets through."""
        settings = self._settings
        if topic.startswith(ALERT_PREFIX):
            return settings.alerts and (not settings.zones or body["zone"] in settings.zones)
        if not settings.events:
            return topic == "gallery"
        filters: dict[str, Sequence[str]] = {
            "zone": settings.zones,
            "phase": settings.phases,
            "verdict": settings.verdicts,
        }
        return all(body[field] in wanted for field, wanted in filters.items() if wanted and field in body)

    def _post(self, data: bytes) -> None:
        headers = dict(self._headers)
        if secret := self._settings.secret:
            headers["X-Gaitid-Signature"] = "sha256=" + hmac.new(secret.encode(), data, "sha256").hexdigest()
        connection = self._connection
        try:
            with timed_socket(connection.host, connection.port, self._tls, TIMEOUT_S) as connection.sock:
                connection.request("POST", self._target, data, headers)
                with connection.getresponse() as response:
                    status = response.status
        except OSError as error:
            raise Undelivered(cause_of(error)) from error
        except http.client.HTTPException as error:
            raise Undelivered("its answer was not HTTP") from error
        finally:
            connection.close()
        if not 200 <= status < 300:
            is_redirect = 300 <= status < 400
            raise Undelivered(
                f"it answered {status}" + (", and redirects are not followed" if is_redirect else "")
            )
