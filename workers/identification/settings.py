"""The config's sections for identification."""

from typing import Annotated

from msgspec import Meta, Struct

Endpoint = Annotated[
    str, Meta(pattern=r"^(ipc://.+|tcp://\S+:\d{1,5})\Z", description="tcp://HOST:PORT or ipc://PATH")
]


class EventSettings(Struct, kw_only=True):
    endpoint: Endpoint = "tcp://127.0.0.1:5556"
    candidates: bool = False
