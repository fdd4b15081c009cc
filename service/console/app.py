"""The web application: the console's page, and the API's routes behind their tokens.

A token is never taken from a cookie, and no answer allows another origin. So another site's page cannot use one.
"""

from functools import partial
from typing import Any

import msgspec
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException, Unauthorized

from gaitid.service.console.api import ROUTES
from gaitid.service.console.openapi import openapi
from gaitid.service.console.routes import PREFIX, Call, Route
from gaitid.service.console.site import Site
from gaitid.service.console.tokens import Token
from gaitid.workers.common.errors import InputError, NoAnswer, OtherWalker, Outdated, WouldRemovePerson
from gaitid.workers.store.errors import StoreError

LOCAL_HOSTS = ["127.0.0.1", "localhost"]  # with any host allowed, another site could rebind its name to us
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_STATUSES = {
    OtherWalker: 409,
    Outdated: 412,
    WouldRemovePerson: 428,
    NoAnswer: 503,
    StoreError: 503,
    InputError: 400,
    msgspec.DecodeError: 400,
}


def create_app(site: Site) -> Flask:
    app = Flask(__name__)
    app.config["TRUSTED_HOSTS"] = LOCAL_HOSTS
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule(f"{PREFIX}/openapi.json", "openapi", lambda: _json(openapi()))
    for route in ROUTES:
        rule = PREFIX + route.path.replace("{", "<").replace("}", ">")
        app.add_url_rule(rule, route.handler.__name__, partial(_serve, site, route), methods=[route.method])
    for kind, status in _STATUSES.items():
        app.register_error_handler(kind, partial(_refusal, status))
    app.register_error_handler(HTTPException, _http_refusal)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app


def _serve(site: Site, route: Route, **in_path: str) -> Response:
    token = _token_of_request(site)
    if route.needs_write and not token.can_write:
        abort(403, "this token can only read; `gaitid tokens add NAME --write` makes one that can write")
    given = in_path | {
        "query": {key: value for key, value in request.args.items() if key != "token" and value}
    }
    arguments = {
        name: msgspec.json.decode(request.get_data() or b"{}", type=kind)
        if name == "body"
        else msgspec.convert(given[name], kind, strict=False)
        for name, kind in route.parameters.items()
    }
    answer = route.handler(Call(site, token), **arguments)
    return answer if isinstance(answer, Response) else _json(answer)


def _token_of_request(site: Site) -> Token:
    in_header = request.authorization and request.authorization.token
    token = site.tokens.find(in_header or request.args.get("token", ""))
    if token is None:
        abort(401, "the token is missing, wrong or revoked")
    if token.can_write and not in_header:
        abort(
            401, "a writing token goes in the Authorization header; addresses are logged, so revoke this one"
        )
    return token


def _refusal(status: int, cause: object) -> Response:
    response = _json({"error": str(cause)})
    response.status_code = status
    return response


def _http_refusal(error: HTTPException) -> Response:
    """With the headers that its status needs, such as Allow."""
    response = _refusal(error.code or 500, error.description)
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    if isinstance(error, Unauthorized):
        response.headers["WWW-Authenticate"] = 'Bearer realm="gaitid"'
    return response


def _json(value: Any) -> Response:
    return Response(msgspec.json.encode(value), mimetype="application/json")
