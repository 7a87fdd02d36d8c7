"""`--log mlflow` and `--log wandb`. Each library finds its server and account in its own environment variables."""

import math
import re
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Protocol

from unitax.core.errors import UnitaxError
from unitax.core.files import read_json, write_json
from unitax.core.names import choose, name_key
from unitax.core.progress import SILENT, Progress
from unitax.runs.config import Config
from unitax.runs.run import Run

if TYPE_CHECKING:
    from unitax.training.metrics import Callback

IDS = "trackers.json"
_PATIENCE = 60  # seconds that a training waits for a tracker, before its first step and after its last


class Tracker(Protocol):
    id: str

    def log(self, values: dict[str, float]) -> None: ...

    def close(self, failed: bool) -> None: ...


class _Mlflow:
    def __init__(self, name: str, settings: dict[str, Any], id: str | None) -> None:
        import mlflow
        import pandas

        # mlflow keeps the active run per thread, so a run of the user's own is left alone.
        self.mlflow = mlflow
        self.id = mlflow.start_run(run_id=id, run_name=None if id else name).info.run_id
        if not id:  # they can be written only once
            mlflow.log_params(pandas.json_normalize(settings).iloc[0].to_dict())

    def log(self, values: dict[str, float]) -> None:
        allowed = {re.sub(r"[^\w./ -]", "_", key): value for key, value in values.items() if key != "step"}
        self.mlflow.log_metrics(allowed, int(values["step"]))

    def close(self, failed: bool) -> None:
        self.mlflow.end_run("FAILED" if failed else "FINISHED")


class _Wandb:
    def __init__(self, name: str, settings: dict[str, Any], id: str | None) -> None:
        import wandb

        self.id = id or secrets.token_hex(8)
        # Capturing the console would upload every frame of the progress bar.
        options = wandb.Settings(console="off", quiet=True)
        self.run = wandb.init(id=self.id, name=name, resume="allow", reinit="create_new", settings=options)
        self.run.config.update(settings, allow_val_change=True)
        # wandb drops values whose own step goes back, as it does when a training resumes from its last checkpoint.
        self.run.define_metric("*", step_metric="step")

    def log(self, values: dict[str, float]) -> None:
        self.run.log(values)

    def close(self, failed: bool) -> None:
        self.run.finish(exit_code=int(failed))


_TRACKERS: dict[str, Callable[[str, dict[str, Any], str | None], Tracker]] = {"mlflow": _Mlflow, "wandb": _Wandb}


def require_trackers(names: Sequence[str]) -> None:
    for name in names:
        choose(name, _TRACKERS, "tracker")
        if not find_spec(module := name_key(name)):
            raise UnitaxError(
                f"--log {module} needs the {module} extra. Run 'pip install {module}', or pass --set 'log=[]'."
            )


@contextmanager
def trackers(config: Config, run: Run, progress: Progress = SILENT) -> Iterator[list["Callback"]]:
    """A callback for each of `config.log`. A run that goes on continues the trackers' runs that it began."""
    require_trackers(config.log)
    if not run.has_saved:
        (run.folder / IDS).unlink(missing_ok=True)
    settings = config.model_dump(mode="json", exclude={"model": {"settings"}})
    with ExitStack() as stack:
        names = dict.fromkeys(map(name_key, config.log))
        yield [stack.enter_context(_Sender(name, run, settings, progress)) for name in names]


class _Sender:
    """Talks to one tracker from a thread, so that a slow or dead server neither stalls nor ends the training."""

    def __init__(self, name: str, run: Run, settings: dict[str, Any], progress: Progress) -> None:
        self.name, self.run, self.settings, self.progress = name, run, settings, progress
        self.queue: SimpleQueue[dict[str, float] | None] = SimpleQueue()
        self.thread = threading.Thread(target=self._work, daemon=True)
        self.opened = threading.Event()
        self.failed = self.has_complained = False

    def __enter__(self) -> "Callback":
        self.thread.start()
        self.opened.wait(_PATIENCE)
        return lambda values: self.queue.put({key: float(v) for key, v in values.items() if math.isfinite(v)})

    def __exit__(self, kind: object, *_: object) -> None:
        self.failed = kind is not None
        self.queue.put(None)
        self.thread.join(_PATIENCE)
        if self.thread.is_alive():
            self._complain("it does not answer")

    def _work(self) -> None:
        tracker = None
        with self._forgiving():
            tracker = self._open()
        self.opened.set()
        while (values := self.queue.get()) is not None:
            if tracker:
                with self._forgiving():
                    tracker.log(values)
        if tracker:
            with self._forgiving():
                tracker.close(self.failed)

    def _open(self) -> Tracker:
        id = self._ids().get(self.name)
        tracker = _TRACKERS[self.name](self.run.name, self.settings, id)
        write_json(self.run.folder / IDS, self._ids() | {self.name: tracker.id})
        return tracker

    def _ids(self) -> dict[str, str]:
        """A tracker puts its id into paths and addresses, so only letters and digits are taken from the file."""
        with suppress(UnitaxError, OSError, AttributeError):
            return {name: id for name, id in read_json(self.run.folder / IDS).items() if str(id).isalnum()}
        return {}

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each library has its own types, and those of its HTTP client
            self._complain(" ".join(str(error).split())[:300].rstrip("."))

    def _complain(self, reason: str) -> None:
        if not self.has_complained:
            self.has_complained = True
            self.progress.notice(
                f"Metrics do not reach {self.name}: {reason}. Training goes on, and all are kept in {self.run.metrics}."
            )
