"""The API's OpenAPI description, made from its routes. `python -m gaitid.service.console.openapi` prints it."""

import inspect
import json
from typing import Any

import msgspec
from flask import Response

from gaitid.service.console.api import ROUTES
from gaitid.service.console.routes import MAX_FILE_MB, PREFIX

_ERRORS = (
    "400: bad input. 401: no valid token. 403: the token can only read. 404: no such thing. "
    "409: the walk contradicts the evidence; send it again with same_person if it is them. "
    "412: what the request was about has changed. 413: the body is too large. 428: somebody would be removed. "
    "429: too many at once. 503: the service or its store is not answering."
)


class Error(msgspec.Struct):
    error: str


def openapi() -> dict[str, Any]:
    components: dict[str, Any] = {}

    def schema_of(kind: Any) -> dict[str, Any]:
        (schema,), used = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        components.update(used)
        return schema

    def content_of(kind: Any) -> dict[str, Any]:
        if kind is Response:
            return {"text/event-stream": {"schema": {"type": "string"}}}
        return {"application/json": {"schema": schema_of(kind)}}

    paths: dict[str, Any] = {}
    for route in ROUTES:
        kinds, about = route.parameters, inspect.getdoc(route.handler) or ""
        body, query = kinds.pop("body", None), kinds.pop("query", None)
        parameters = [
            {"name": name, "in": "path", "required": True, "schema": schema_of(kind)}
            for name, kind in kinds.items()
        ]
        for field in msgspec.structs.fields(query) if query else ():
            parameters.append({"name": field.encode_name, "in": "query", "schema": schema_of(field.type)})
        operation = paths.setdefault(route.path, {})[route.method.lower()] = {
            "operationId": route.handler.__name__,
            "summary": about.partition("\n")[0],
            "description": about + ("\n\nNeeds a writing token." if route.needs_write else ""),
            "parameters": parameters,
            "responses": {
                "200": {
                    "description": "Done.",
                    "content": content_of(inspect.signature(route.handler).return_annotation),
                },
                "default": {"$ref": "#/components/responses/Error"},
            },
        }
        if body:
            operation["requestBody"] = {"required": True, "content": content_of(body)}
        if route.takes_file:
            file = {"description": f"Up to {MAX_FILE_MB} MB.", "content": {"application/octet-stream": {}}}
            operation["requestBody"] = {"required": True, **file}
    return {
        "openapi": "3.1.0",
        "info": {"title": "gaitid", "version": "1", "description": "Times are Unix seconds."},
        "servers": [{"url": PREFIX}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "responses": {"Error": {"description": _ERRORS, "content": content_of(Error)}},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": components,
        },
    }


if __name__ == "__main__":
    print(json.dumps(openapi(), indent=1))
