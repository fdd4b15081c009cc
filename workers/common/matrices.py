"""The types of numbers in calibration files."""

from typing import Annotated

from msgspec import Meta

Number = Annotated[float, Meta(ge=-1e9, le=1e9)]
Triple = Annotated[list[Number], Meta(min_length=3, max_length=3)]
Matrix = Annotated[list[Triple], Meta(min_length=3, max_length=3)]
Format = Annotated[int, Meta(ge=1, le=1, description="1; this file is from a newer gaitid")]
