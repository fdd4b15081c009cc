"""How a route is declared. Its signature is its contract: requests are checked by it, and OpenAPI is made from it."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from msgspec import Meta, Struct, field

from gaitid.service.config import Config
from gaitid.service.console.tokens import Token
from gaitid.service.operations.moments import moment_of
from gaitid.workers.store.journal import TRACK_PATTERN

if TYPE_CHECKING:
    from gaitid.service.console.site import Site

PREFIX = "/api/v1"
MAX_BODY_BYTES, MAX_FILE_MB = 16 << 10, 100

Moment = Annotated[
    str,
    Meta(
        max_length=40,
        description="ISO date or time, Unix seconds, today, yesterday, or so long ago, as in 2h",
    ),
]
Track = Annotated[str, Meta(pattern=f"^{TRACK_PATTERN}$")]
KeepPeople = Annotated[
    bool, Meta(description="refuse, with 428, if somebody would be removed with their last walk")
]
Number = Annotated[int, Meta(ge=0, le=2**62)]


class Strict(Struct, forbid_unknown_fields=True, kw_only=True):
    """A query or a body. A misspelt field is refused, not ignored."""


class Period(Strict, kw_only=True):
    start: Moment | None = field(default=None, name="from")
    end: Moment | None = field(default=None, name="to")

    @property
    def bounds_s(self) -> tuple[float | None, float | None]:
        return moment_of(self.start) if self.start else None, moment_of(self.end) if self.end else None


class Call(NamedTuple):
    site: Site
    token: Token

    @property
    def config(self) -> Config:
        return self.site.job.config

    @property
    def actor(self) -> str:
        return f"token {self.token.name}"


class Route(NamedTuple):
    method: str
    path: str  # with {parameters}
    handler: Callable[..., Any]  # takes a Call, then the path's parameters, a `query` and a `body`
    needs_write: bool
    takes_file: bool  # as its whole body

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            name: each.annotation
            for name, each in list(inspect.signature(self.handler).parameters.items())[1:]
        }


class Routes(list[Route]):
    def add[Handler: Callable[..., Any]](
        self, method: str, path: str, needs_write: bool = False, takes_file: bool = False
    ) -> Callable[[Handler], Handler]:
        """Whatever is not a GET needs a writing token."""

        def register(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, needs_write or method != "GET", takes_file))
            return handler

        return register
