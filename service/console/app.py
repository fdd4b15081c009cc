"""The console's pages. Every route only reads."""

import hmac
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, abort, request

from service.config import Config

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(
    config: Config, token: str, ask: Callable[[str], Any], latest_view: Callable[[str], bytes | None]
) -> Flask:
    app = Flask(__name__)
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]  # or another site could rebind its name to us

    @app.before_request
    def require_token() -> None:
        given = request.headers.get("Authorization", "").removeprefix("Bearer ") or request.args.get(
            "token", ""
        )
        if request.routing_exception:
            raise request.routing_exception
        if request.endpoint != "static" and not hmac.compare_digest(given.encode(), token.encode()):
            abort(401, "Open the address that `gaitid console` prints.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/cameras")
    def cameras() -> list[dict[str, Any]]:
        # Never the source, which may hold a password.
        return [
            {"name": name, "zone": camera.zone, "area": camera.area, "ignore": camera.ignore}
            for name, camera in config.cameras.items()
        ]

    @app.get("/api/<any(live, gallery):subject>")
    def state(subject: str) -> Any:
        return ask(subject) or abort(503)

    @app.get("/api/view/<camera>")
    def view(camera: str) -> Response:
        body = latest_view(camera) if camera in config.cameras else abort(404)
        return Response(body or b"null", mimetype="application/json")

    return app
