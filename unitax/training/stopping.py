"""Ctrl-C, SIGTERM and SIGUSR1: the step or the frame in progress ends whole, and then the training stops."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from unitax.core.errors import UnitaxError
from unitax.training.processes import STOP_SIGNALS
from unitax.training.ranks import Ranks


class Stopped(UnitaxError):
    """A signal ended the training."""

    def __init__(self, number: int) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name}.")
        self.exit_code = 128 + number


@contextmanager
def catching_signals(ranks: Ranks) -> Iterator[Callable[..., None]]:
    """Yields a check that raises `Stopped` in all processes once any had a signal. A second Ctrl-C does not wait."""
    received = 0

    def note(number: int, _: object) -> None:
        nonlocal received
        if number == received == signal.SIGINT and ranks.size == 1:
            raise KeyboardInterrupt
        received = number

    def check(*_: object) -> None:
        if ranks.total(received)[0]:
            raise Stopped(max(ranks.gather(received)))

    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield check
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
