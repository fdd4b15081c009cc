"""The config's sections for identification."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

Endpoint = Annotated[
    str, Meta(pattern=r"^(ipc://.+|tcp://\S+:\d{1,5})\Z", description="tcp://HOST:PORT or ipc://PATH")
]


class EventSettings(Struct, kw_only=True):
    endpoint: Endpoint = "tcp://127.0.0.1:5556"
    catch_up: Endpoint | None = None
    candidates: bool = False
    retention_days: Annotated[float, Meta(gt=0, le=36_500)] = 30

    @property
    def catch_up_endpoint(self) -> str:
        """By default the next port up."""
        address, _, port = self.endpoint.rpartition(":")
        return self.catch_up or (
            f"{address}:{int(port) + 1}" if port.isdecimal() else f"{self.endpoint}-catch-up"
        )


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
