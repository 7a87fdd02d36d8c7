"""Progress on standard error, for the commands and for Python callers who want it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.text import Text

from unitax.core.names import printable
from unitax.core.progress import Progress

_SECONDS_BETWEEN_LINES = 30
_SECONDS_BETWEEN_UPDATES = 0.5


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
