"""Cells for a CSV file that a spreadsheet will open."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def as_text[Cell](cell: Cell) -> Cell | str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
