"""The terminal: results on standard output, progress on standard error. Users' names are never read as markup."""

import json
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from unitax.core.names import printable
from unitax.core.progress import Progress

_SECONDS_BETWEEN_LINES = 30
_SECONDS_BETWEEN_UPDATES = 0.5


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


class Bars(Progress):
    """Bars on a terminal, a line that rewrites itself in a notebook, and in a log file a line now and then."""

    def __init__(self) -> None:
        self.in_notebook = "ipykernel" in sys.modules
        self.console = Console(stderr=True, force_jupyter=False, force_terminal=False if self.in_notebook else None)
        self.told: set[str] = set()

    def notice(self, text: str) -> None:
        if text not in self.told:
            self.told.add(text)
            self.console.print(Text(printable(text, lines=True)), soft_wrap=True)

    @contextmanager
    def task(self, title: str) -> Iterator[Callable[[float, str], None]]:
        from rich import progress

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(20),
            progress.TextColumn("{task.fields[state]}", markup=False),
        )
        bar = progress.Progress(
            *columns, console=self.console, transient=True, refresh_per_second=4, redirect_stdout=False
        )
        task = bar.add_task(printable(title), total=1, state="")
        first: tuple[float, float] | None = None
        last_line = time.monotonic()

        def update(done: float, detail: str) -> None:
            nonlocal first, last_line
            now = time.monotonic()
            first = first or (now, done)
            state = f"{done:4.0%}  {detail}"
            if done > first[1]:
                state += f"  {timedelta(seconds=round((now - first[0]) * (1 - done) / (done - first[1])))} left"
            bar.update(task, completed=done, state=state)
            line = f"{printable(title)} {state}"
            if self.in_notebook and (now - last_line > _SECONDS_BETWEEN_UPDATES or done == 1):
                last_line = now
                print(f"\r{line:<79}", end="\n" if done == 1 else "", file=sys.stderr, flush=True)
            elif not self.console.is_terminal and now - last_line > _SECONDS_BETWEEN_LINES:
                last_line = now
                self.console.print(Text(line), soft_wrap=True)

        if self.console.is_terminal:
            with bar:
                yield update
        else:
            yield update


class Terminal(Bars):
    """For the commands, which also show Python's warnings as plain notices."""

    def __init__(self) -> None:
        super().__init__()
        warnings.showwarning = lambda message, *_, **__: self.notice(str(message))
