"""CSV files, as spreadsheets save them and as they will open them."""

import csv
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

from gaitid.workers.common.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@")
_DELIMITERS = ",;\t| "


class Table(NamedTuple):
    names: list[str]  # of its columns
    rows: Iterator[tuple[str, list[str]]]  # those that are not empty: the file and line, and the cells


def table_in(file: TextIO, path: Path, columns: list[str], name_of: Callable[[str], str] = str) -> Table:
    """Under the first line that has each of these columns once. `name_of` is given a header's cell in lower case."""
    for number, line in enumerate(file, 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line.lstrip("# ")], delimiter=delimiter, skipinitialspace=True), [])
            names = [name_of(cell.strip().lower()) for cell in cells]
            if all(names.count(column) == 1 for column in columns):
                return Table(names, _rows(file, path, delimiter, number, len(names)))
    raise InputError(f"{path}: no header with the columns {', '.join(columns)}; it must be CSV text in UTF-8")


def _rows(
    file: TextIO, path: Path, delimiter: str, header_line: int, width: int
) -> Iterator[tuple[str, list[str]]]:
    rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        where, cells = f"{path}, line {header_line + rows.line_num}", [cell.strip() for cell in row]
        if any(cells[width:]):
            raise InputError(f"{where}: more cells than the header; decimal commas need ; between cells")
        if any(cells):
            yield where, cells[:width] + [""] * (width - len(cells))


def as_text[Cell](cell: Cell) -> Cell | str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
