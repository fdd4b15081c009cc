"""Which of a decoded frame's two time stamps to believe."""

_DECODING_ORDER_FORMATS = {"avi", "asf"}  # they store no presentation times, so FFmpeg's are made up


class StampChooser:
    """For one video's frames, in the order that they are shown.

    Presentation stamps are right unless they were given out in decoding order, which shuffles them round every
    B-frame. That survives copying into another container, so the stamp that has gone back less often is believed,
    as in FFmpeg's `best_effort_timestamp`. Where files were joined, both go back once.
    """

    def __init__(self, format_name: str) -> None:
        self._is_in_decoding_order = format_name in _DECODING_ORDER_FORMATS
        self._presentation, self._decoding = _StampHistory(), _StampHistory()

    def choose(self, presentation_ticks: int | None, decoding_ticks: int | None) -> int | None:
        self._presentation.add(presentation_ticks)
        self._decoding.add(decoding_ticks)
        is_shuffled = self._is_in_decoding_order or self._presentation.reversals > self._decoding.reversals
        if not is_shuffled or self._decoding.last_ticks is None:
            return presentation_ticks
        if decoding_ticks is None:  # the frames that the decoder still held at the end
            self._decoding.add(self._decoding.last_ticks + self._decoding.step_ticks)
        return self._decoding.last_ticks


class _StampHistory:
    def __init__(self) -> None:
        self.last_ticks: int | None = None
        self.step_ticks = 0
        self.reversals = 0

    def add(self, ticks: int | None) -> None:
        if ticks is None:
            return
        if self.last_ticks is not None:
            self.step_ticks = ticks - self.last_ticks
            self.reversals += self.step_ticks < 0
        self.last_ticks = ticks
