"""The config's sections for identification."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

Endpoint = Annotated[
    str, Meta(pattern=r"^(ipc://.+|tcp://\S+:\d{1,5})\Z", description="tcp://HOST:PORT or ipc://PATH")
]


class EventSettings(Struct, kw_only=True):
    endpoint: Endpoint | None = None  # as well as the private socket beside the store
    catch_up: Endpoint | None = None
    candidates: bool = False
    retention_days: Annotated[float, Meta(gt=0, le=36_500)] = 30


class MatchSettings(Struct, kw_only=True):
    model: str | None = None
    matcher: Literal["default", "vtm"] = "default"
    false_name_rate: Annotated[
        float, Meta(ge=1e-5, le=0.2, description="a share from 0.00001 to 0.2, as in 0.01")
    ] = 0.01
    adapt: bool = True

    @property
    def model_path(self) -> Path | None:
        return Path(self.model) if self.model else None
