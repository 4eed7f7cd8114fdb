"""Writes a Markdown table whose cells may be missing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import StatisticsError
from typing import TypeVar

from report.cards import Cards, Figures

# Each of these gives a column's cell, from a card's figures and the key of the table's row.
Cell = Callable[[Figures, str], str]
Columns = Mapping[str, Cell]
# Gives the tables and sentences of one marked region of the page.
Region = Callable[[Cards], list[str]]
_Key = TypeVar("_Key")


def for_each(keys: Mapping[str, _Key], cell: Callable[[Figures, str, _Key], str]) -> Columns:
    """Returns a column for each title in `keys`, whose key is the last argument of `cell`."""

    def column(key: _Key) -> Cell:
        return lambda figures, name: cell(figures, name, key)

    return {title: column(key) for title, key in keys.items()}


def amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def ratio(value: float) -> str:
    return f"{value:.2f}" if value >= 0.005 else "< 0.01"


def _cell_or_blank(cell: Cell, figures: Figures, key: str) -> str:
    try:
        return cell(figures, key)
    except (LookupError, StatisticsError):
        return ""


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table(
    corner: str,
    labels: Mapping[str, str],
    cards: Sequence[Figures],
    columns: Columns,
    later_columns: Columns | None = None,
) -> str:
    """Returns a table with a row for each key of `labels`, and the columns once for each card.

    Cards after the first get `later_columns`, if those are given. An empty column is left out. The
    corner and the labels may each hold several cells, with " | " between them.
    """
    filled = {}
    for number, figures in enumerate(cards):
        own = later_columns if number > 0 and later_columns is not None else columns
        for place, (title, cell) in enumerate(own.items()):
            cells = [_cell_or_blank(cell, figures, key) for key in labels]
            if any(cells):
                is_named = number > 0 or place == 0 or later_columns is None
                named = f"{figures.card}: {title}" if title else figures.card
                filled[named if is_named else title] = cells
    if not filled:
        return ""
    rule = "|" + "---|" * len(corner.split(" | ")) + "--:|" * len(filled)
    body = map(_line, zip(labels.values(), *filled.values(), strict=True))
    return "\n".join([_line([corner, *filled]), rule, *body])
