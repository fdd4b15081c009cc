"""How long jobs let their caller show progress."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

# Given some items and a word for what is done to them, it yields each in turn.
Progress = Callable[[Sequence[Any], str], Iterable[Any]]
