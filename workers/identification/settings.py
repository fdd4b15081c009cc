"""The config's sections for identification."""

from typing import Annotated

from msgspec import Meta, Struct

Endpoint = Annotated[
    str, Meta(pattern=r"^(ipc://.+|tcp://\S+:\d{1,5})\Z", description="tcp://HOST:PORT or ipc://PATH")
]


class EventSettings(Struct, kw_only=True):
    endpoint: Endpoint | None = None  # as well as the private socket beside the store
    catch_up: Endpoint | None = None
    candidates: bool = False
    retention_days: Annotated[float, Meta(gt=0, le=36_500)] = 30
