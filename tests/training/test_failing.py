"""A job ends or goes on, and never idles. Each case is a real process, with real children."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.helpers import TINY, flags, official
from unitax.runs.weights import read_facts

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")]

PATIENCE = 30  # seconds in which a failing job must be gone
MODELS = """
import os, pathlib, time, torch

class Net(torch.nn.Conv2d):
    def __init__(self, classes):
        super().__init__(3, classes, 4, 4)
        self.steps = 0

    def forward(self, images):
        self.steps += self.training
        fault = os.environ["FAULT"]
        if self.steps == 4 and fault == "memory":
            raise torch.OutOfMemoryError("CUDA out of memory")
        if self.steps == 4 and fault == "bug":
            raise ZeroDivisionError
        if self.steps == 4 and fault == "bug in rank 1" and torch.distributed.get_rank() == 1:
            raise ZeroDivisionError
        if self.steps == 4:
            pathlib.Path("stepping").touch()
        if self.steps and not self.training and fault == "slow validation":
            pathlib.Path("validating").touch()
            time.sleep(0.5)
        return super().forward(images)
"""


class Job:
    def __init__(self, folder, fault="", devices=1, **settings):
        official(folder, "camvid")
        (folder / "nets.py").write_text(MODELS)
        settings = TINY | {"steps": 10**6, "workers": 2, "datasets": "camvid"} | settings
        settings = {key: value for key, value in settings.items() if not key.startswith("model.")}
        command = [sys.executable, "-m", "unitax", "train", "--recipe=fast", "--model=nets:Net", f"--devices={devices}"]
        self.folder = folder
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [*command, "--data-root=.", "--out=run", *flags(settings)],
                cwd=folder,
                env=os.environ | {"FAULT": fault, "PYTHONPATH": os.pathsep.join(sys.path)},
                stderr=log,
                start_new_session=True,
            )

    def others(self):
        """The job's living processes, but for the first."""
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, group = path.read_text().rpartition(")")[2].split()[:3]
                in_job = int(group) == self.process.pid and state != "Z"
                if in_job and b"unitax.training.processes" in path.with_name("cmdline").read_bytes():
                    found.append(int(path.parent.name))
        return found

    def wait_for(self, condition):
        while not (found := (self.folder / condition).exists() if isinstance(condition, str) else condition()):
            assert self.process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.005)
        return found

    def end(self):
        """Its exit status and its messages, once all its processes are gone."""
        deadline = time.monotonic() + PATIENCE
        status = self.process.wait(PATIENCE)
        while self.others():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return status, (self.folder / "log").read_text()

    def saved_step(self):
        return read_facts(self.folder / "run/checkpoint.safetensors")["step"]


@pytest.fixture
def start(tmp_path):
    jobs = []
    yield lambda *arguments, **settings: jobs.append(Job(tmp_path, *arguments, **settings)) or jobs[-1]
    for job in jobs:
        with suppress(ProcessLookupError):
            os.killpg(job.process.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("fault", "message"), [("memory", "Error: The step ran out of memory"), ("bug", "ZeroDivision")]
)
def test_an_error_in_a_step_ends_the_workers_and_saves(start, fault, message):
    job = start(fault)
    job.wait_for("run/metrics.jsonl")
    status, log = job.end()
    assert status == 1 and message in log and "Saved at step 3" in log and job.saved_step() == 3


def test_a_killed_worker_ends_the_job_and_no_shared_memory_is_used(start):
    job = start()
    job.wait_for("stepping")
    assert not any("/dev/shm" in Path(f"/proc/{pid}/maps").read_text() for pid in job.others())
    os.kill(job.others()[0], signal.SIGKILL)
    status, log = job.end()
    assert status == 1 and "was ended by SIGKILL" in log and "Traceback" not in log and job.saved_step() >= 3


def test_workers_do_not_outlive_a_killed_trainer(start):
    job = start()
    job.wait_for("stepping")
    assert len(job.others()) == 2
    job.process.kill()
    assert job.end()[0] == -signal.SIGKILL


def test_sigterm_to_all_while_the_workers_start_saves(start):
    job = start()
    job.wait_for(job.others)
    os.killpg(job.process.pid, signal.SIGTERM)
    status, log = job.end()
    assert status == 143 and "Stopped by SIGTERM" in log and job.saved_step() == 1


def test_a_signal_interrupts_validation(start):
    job = start("slow validation", steps=2, workers=0)
    job.wait_for("validating")
    job.process.send_signal(signal.SIGUSR1)
    assert job.end()[0] == 138 and job.saved_step() == 2
    assert not (job.folder / "run/scores").exists()


def test_a_process_that_dies_at_its_start_ends_the_job(start):
    job = start(devices=2, workers=0)
    os.kill(job.wait_for(job.others)[0], signal.SIGKILL)
    status, log = job.end()
    assert status == 1 and "Training process 1 was ended by SIGKILL" in log and not (job.folder / "run").exists()


def test_an_error_in_another_process_is_shown_and_the_leader_saves(start):
    job = start("bug in rank 1", devices=2, workers=1)
    job.wait_for("stepping")
    status, log = job.end()
    assert status == 1 and "ZeroDivisionError" in log and job.saved_step() == 3
