"""Child processes that cannot outlive their parent, and cannot keep it waiting.

`multiprocessing`, and with it torch's DataLoader and `start_processes`, is not used here. It runs the user's script
again in each child, cannot send a function from a notebook, blocks for ever on a child that dies while starting, and
ends children with SIGTERM. Ours must ignore that signal: a scheduler sends it to all, and the trainer has yet to save.
"""

import mmap
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import cloudpickle

from unitax.core.errors import UnitaxError
from unitax.core.memory import keep_freed_memory

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]


class Child:
    """A process that calls one function with each request."""

    def __init__(self, name: str, function: Path) -> None:
        self.name = name
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with _signals_blocked():  # the child inherits that, so it is safe from its first instant
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(function)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
            )

    def call(self, *arguments: Any) -> Any:
        """What the function returns. What it raises is raised here."""
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(arguments, self.process.stdin)
            self.process.stdin.flush()
            result, error = pickle.load(self.process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            status = self.process.wait()
            cause = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
            raise UnitaxError(f"{self.name} {cause}. Is the machine out of memory?") from None
        if error:
            raise error
        return result

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with suppress(OSError):
                pipe.close()


@contextmanager
def children(name: str, count: int, function: Callable[..., Any]) -> Iterator[list[Child]]:
    """Processes that each hold `function`. Its NumPy arrays are mapped from files, so that all share one copy."""
    started: list[Child] = []
    with TemporaryDirectory(prefix="unitax-") as folder:
        try:
            if count:
                _write_function(Path(folder), function)
            for number in range(1, count + 1):
                started.append(Child(f"{name} {number}", Path(folder)))
            yield started
        finally:
            for child in started:
                child.kill()


def _write_function(folder: Path, function: Callable[..., Any]) -> None:
    buffers: list[pickle.PickleBuffer] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if is_small := buffer.raw().nbytes < 1 << 20:  # each mapping holds a file open
            return is_small
        (folder / f"{len(buffers):06}.array").write_bytes(buffer.raw())
        buffers.append(buffer)
        return False

    (folder / "function").write_bytes(cloudpickle.dumps(function, 5, stays_inside))


def _read_function(folder: Path) -> Callable[..., Any]:
    buffers = []
    for path in sorted(folder.glob("*.array")):
        with open(path, "rb") as file:
            buffers.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads((folder / "function").read_bytes(), buffers=buffers)


@contextmanager
def _signals_blocked() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(folder: Path) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    keep_freed_memory()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the function prints must not get among the answers
    requests: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(os.fdopen(os.dup(0), "rb"), requests), daemon=True).start()
    function = None
    while True:
        arguments = requests.get()
        answer: tuple[Any, Exception | None]
        try:
            function = function or _read_function(folder)
            answer = (function(*arguments), None)
        except UnitaxError as error:
            answer = (None, UnitaxError(str(error)))
        except Exception:
            answer = (None, RuntimeError(f"In a child process:\n{traceback.format_exc()}"))
        with suppress(BrokenPipeError):
            pickle.dump(answer, answers)
            answers.flush()


def _listen(stream: BinaryIO, requests: queue.SimpleQueue[tuple[Any, ...]]) -> None:
    """The pipe closes when the parent is gone, however it went."""
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
