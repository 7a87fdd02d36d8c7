"""The terminal: results on standard output, progress on standard error. Users' names are never read as markup."""

import json
import sys
import warnings
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from unitax.core.bars import Bars
from unitax.core.names import printable


def say(text: str = "") -> None:
    print(printable(text, lines=True))


def say_json(data: object) -> None:
    print(json.dumps(data, indent=1))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns hold names, the others numbers. Nothing is ever cut off to fit."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, title in enumerate(header):
        table.add_column(Text(printable(title)), justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 100_000).print(table)


class Terminal(Bars):
    """For the commands, which also show Python's warnings as plain notices."""

    def __init__(self) -> None:
        super().__init__()
        warnings.showwarning = lambda message, *_, **__: self.notice(str(message))
