"""Where on the floor a single camera's pixels are."""

from msgspec import Struct

from gaitid.workers.common.matrices import Format, Matrix


class FloorMap(Struct):
    size_px: tuple[int, int]
    pixels_to_floor: Matrix  # a homography, scaled so that its divisor is positive on the floor
    calibrated: str = ""
    format: Format = 1

    def position_m(self, x_px: float, y_px: float) -> tuple[float, float] | None:
        """None above the horizon."""
        x, y, divisor = (a * x_px + b * y_px + c for a, b, c in self.pixels_to_floor)
        return (x / divisor, y / divisor) if divisor > 1e-9 else None
