"""How long jobs tell their caller what is going on. Library code never prints."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Progress:
    """Tells nobody. The command line has a subclass that draws bars."""

    def notice(self, text: str) -> None:
        """Something that the user should know, though the job goes on."""

    @contextmanager
    def task(self, title: str) -> Iterator[Callable[[float, str], None]]:
        """Yields a function that takes the share done and a few words on the present state."""
        yield lambda done, detail: None

    def map(self, title: str, work: Callable[[T], U], items: Sequence[T], threads: int = 0) -> Iterator[U]:
        """`work` on each item, in order, on one thread per core by default.

        Image decoders release the interpreter lock, so threads are enough. Only a few results are held at a time.
        """
        threads = threads or min(cores(), 16)
        pending: deque[Future[U]] = deque()
        with self.task(title) as update, ThreadPoolExecutor(threads) as pool:
            for index in range(len(items)):
                pending.extend(pool.submit(work, item) for item in items[index + len(pending) : index + 2 * threads])
                yield pending.popleft().result()
                update((index + 1) / len(items), f"{index + 1}/{len(items)}")


SILENT = Progress()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
