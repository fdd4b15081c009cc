"""The config's section for matching."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

Rate = Annotated[float, Meta(ge=1e-5, le=0.2, description="a share from 0.00001 to 0.2, as in 0.01")]


class MatchSettings(Struct, kw_only=True):
    model: str | None = None
    matcher: Literal["default", "vtm"] = "default"
    false_name_rate: Rate = 0.01
    adapt: bool = True

    @property
    def model_path(self) -> Path | None:
        return Path(self.model) if self.model else None
