"""Running a plan: in this process, in several on this machine, or as one of torchrun's."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from unitax.core.errors import UnitaxError
from unitax.core.progress import SILENT, Progress
from unitax.inference.segmenter import Segmenter
from unitax.models.machine import choose_device
from unitax.training.batches import offsets_of
from unitax.training.metrics import Callback
from unitax.training.plan import Plan
from unitax.training.processes import children
from unitax.training.ranks import joined
from unitax.training.routine import run_training
from unitax.training.stopping import Stopped

_GRACE_SECONDS = 20  # for the leader to save and leave by itself after another process has failed


def train(plan: Plan, devices: int = 1, progress: Progress = SILENT, callbacks: Sequence[Callback] = ()) -> Segmenter:
    """Train to the end, from the run's checkpoint if it has one, then score and write the report."""
    device = plan.config.device
    if "LOCAL_RANK" in os.environ and "WORLD_SIZE" in os.environ:  # under torchrun
        rank, size, local_rank = (int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK"))
        _require_fit(plan, size)
        with joined(device, rank, size, local_rank, int(os.environ.get("LOCAL_WORLD_SIZE", 1)), "env://") as ranks:
            return run_training(plan, ranks, progress if ranks.leads else SILENT, callbacks)
    _require_fit(plan, devices)
    choose_device(device, devices - 1)
    with _other_ranks(plan, devices) as address, joined(device, 0, devices, 0, devices, address) as ranks:
        return run_training(plan, ranks, progress, callbacks)


def is_leader() -> bool:
    """Under torchrun, every process runs the user's command, and only one should print its results."""
    return os.environ.get("RANK", "0") == "0" or "LOCAL_RANK" not in os.environ


def _require_fit(plan: Plan, processes: int) -> None:
    for stage in plan.config.stages:
        parts = {len(offsets_of(stage, rank, processes)) for rank in range(processes)}
        if plan.config.sync_norm and len(parts) > 1:
            raise UnitaxError(
                f"sync_norm needs a batch that divides among {processes} devices, not {stage.batch_size}."
            )


@contextmanager
def _other_ranks(plan: Plan, size: int) -> Iterator[str]:
    """Starts them, and yields the address at which all meet. If one fails, its error is the one that is raised."""
    if size == 1:
        yield ""
        return
    left = threading.Event()
    with (
        tempfile.TemporaryDirectory(prefix="unitax-") as folder,
        ThreadPoolExecutor(size) as threads,
        children("Training process", size - 1, partial(_follow, plan, size)) as others,
    ):
        address = (Path(folder) / "meeting").as_uri()
        for ready in [threads.submit(other.call) for other in others]:  # meeting a dead one would wait for hours
            ready.result()
        work = [threads.submit(other.call, rank, address) for rank, other in enumerate(others, 1)]
        threading.Thread(target=_watch, args=(work, left), daemon=True).start()
        try:
            yield address
        except RuntimeError as error:  # how the distributed backend says that a process is gone
            if causes := _errors(work, timeout=2):
                causes[0].args = (" ".join([str(causes[0]), *getattr(error, "__notes__", [])]),)
                raise causes[0] from None
            raise
        finally:
            left.set()


def _errors(work: list[Future[None]], timeout: float | None = None) -> list[BaseException]:
    """Waits until one has failed or all are done."""
    return [error for done in wait(work, timeout, FIRST_EXCEPTION).done if (error := done.exception())]


def _watch(work: list[Future[None]], left: threading.Event) -> None:
    """On GPUs the leader can wait for a dead process in a call that nothing interrupts."""
    if (errors := _errors(work)) and not left.wait(_GRACE_SECONDS):
        sys.stderr.write(f"Error: {errors[0]} The last checkpoint is whole.\n")
        os._exit(1)


def _follow(plan: Plan, size: int, rank: int | None = None, address: str = "") -> None:
    """The work of a process other than the leader. Without a rank, it only shows that it has started."""
    if rank is None:
        return
    with suppress(Stopped), joined(plan.config.device, rank, size, rank, size, address) as ranks:
        run_training(plan, ranks, SILENT, ())
