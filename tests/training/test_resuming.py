import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from tests.helpers import TINY, flags, official, trained
from unitax import UnitaxError
from unitax.data.sampling import Sampler
from unitax.runs.run import Run
from unitax.runs.scores import latest_scores
from unitax.runs.weights import read_tensors
from unitax.training.plan import new_plan, resumed_plan
from unitax.training.step import TrainStep
from unitax.training.stopping import Stopped

pytestmark = pytest.mark.slow
SETTINGS = TINY | {"steps": 12, "log_every": 1, "datasets": "camvid"}


@pytest.fixture
def plan(tmp_path):
    official(tmp_path / "data", "camvid")
    return lambda out="run", **changes: new_plan("fast", SETTINGS | changes, tmp_path / out, tmp_path / "data")


@pytest.fixture
def at_step(monkeypatch):
    """Does something once, as the given step begins."""

    def arrange(number, action):
        original, calls = TrainStep.__call__, iter(range(1, 10**6))

        def step(*arguments):
            if next(calls) == number:
                action()
            return original(*arguments)

        monkeypatch.setattr(TrainStep, "__call__", step)

    return arrange


@pytest.fixture
def interrupted(plan, at_step):
    at_step(5, lambda: os.kill(os.getpid(), signal.SIGTERM))
    with pytest.raises(Stopped):
        trained(plan())
    return plan().folder


def weights(folder):
    return read_tensors(Run(folder).weights)[0]


def logged(folder, key):
    return [record[key] for record in Run(folder).read_metrics() if key in record]


def command(tmp_path, out, **changes):
    return [
        "-m",
        "unitax",
        "train",
        "--recipe=fast",
        "--data-root",
        str(tmp_path / "data"),
        "--out",
        str(tmp_path / out),
        *flags(SETTINGS | changes),
    ]


def test_a_killed_run_ends_bit_for_bit_as_one_left_alone(plan, tmp_path):
    changes = {"steps": 30, "checkpoint_minutes": 0}
    process = subprocess.Popen([sys.executable, *command(tmp_path, "killed", **changes)], stderr=subprocess.DEVNULL)
    try:
        while not (tmp_path / "killed/checkpoint.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(UnitaxError, match="Another job is writing"):
            trained(plan("killed", **changes))
    finally:
        process.kill()
        process.wait()
    assert read_tensors(tmp_path / "killed/checkpoint.safetensors")[1]["step"] < 30
    resumed, alone = trained(plan("killed", steps=30)), trained(plan("alone", steps=30))
    torch.testing.assert_close(weights(resumed.folder), weights(alone.folder), rtol=0, atol=0)
    assert logged(resumed.folder, "loss") == logged(alone.folder, "loss")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_saves_and_stops(plan, at_step, number):
    at_step(3, lambda: os.kill(os.getpid(), number))
    with pytest.raises(Stopped, match=f"{number.name}. Saved at step 3") as stopped:
        trained(plan())
    assert stopped.value.exit_code == 128 + number
    assert read_tensors(Run(plan().folder).checkpoint)[1]["position"] == 12


def test_resuming_reads_no_past_sample_and_accepts_moved_data(cli, plan, interrupted, tmp_path, monkeypatch):
    alone = trained(plan("alone"))
    shutil.move(tmp_path / "data", tmp_path / "moved")
    positions, original = [], Sampler.sample
    monkeypatch.setattr(
        Sampler, "sample", lambda self, position, how: positions.append(position) or original(self, position, how)
    )
    cli("train", "--resume", interrupted, "--data-root", tmp_path / "moved")
    assert positions == list(range(20, 48))
    assert logged(interrupted, "learning_rate") == logged(alone.folder, "learning_rate")
    torch.testing.assert_close(weights(interrupted), weights(alone.folder), rtol=0, atol=0)


def test_a_new_length_is_announced_and_the_rate_does_not_jump(cli, interrupted):
    assert "schedule has changed" in cli("train", "--resume", interrupted, "--steps", 20).err
    rates = logged(interrupted, "learning_rate")
    assert len(rates) == 20 and rates[1:] == sorted(rates[1:], reverse=True)
    assert "--init" in cli("train", "--resume", interrupted, "--steps", 30, fails=True).err


def test_resuming_refuses_other_files_or_settings(interrupted, tmp_path):
    with pytest.raises(UnitaxError, match="cannot change learning_rate"):
        resumed_plan(interrupted, {"learning_rate": 1})
    for path in (tmp_path / "data").glob("camvid/CamVid/train*/*0.png"):
        path.unlink()
    with pytest.raises(UnitaxError, match="files of camvid have changed"):
        resumed_plan(interrupted, {})


def test_a_full_disk_leaves_the_last_checkpoint_whole(plan, interrupted, monkeypatch):
    before, original = Run(interrupted).checkpoint.read_bytes(), Path.write_bytes

    def fill_up(path, content):
        if "checkpoint" in path.name:
            original(path, content[:100])
            raise OSError(28, "No space left on device")
        original(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(UnitaxError, match=r"checkpoint\.safetensors: No space"):
        trained(plan())
    assert Run(interrupted).checkpoint.read_bytes() == before and not list(interrupted.glob("*.partial"))


def test_a_file_that_turns_corrupt_is_named_and_the_work_saved(plan, at_step, tmp_path):
    image = Path(plan().train["camvid"][0].image)
    at_step(4, lambda: image.write_bytes(b"rot"))
    with pytest.raises(UnitaxError, match=f"(?s){image.name}.*Saved at step"):
        trained(plan())
    assert read_tensors(Run(tmp_path / "run").checkpoint)[1]["step"] >= 4


def test_loader_processes_give_the_same_weights(plan):
    torch.testing.assert_close(
        weights(trained(plan("a")).folder), weights(trained(plan("b", workers=2)).folder), rtol=0, atol=0
    )


@pytest.mark.parametrize("launcher", ["--devices", "torchrun"])
def test_two_processes_give_the_gradients_and_scores_of_one(cli, plan, tmp_path, launcher):
    changes = {"steps": 1, "batch_size": 5, "device_batch": 2, "freeze_norm": True}
    if launcher == "torchrun":
        for path in (tmp_path / "data").glob("camvid/CamVid/val*/*[12].png"):  # one image for two processes
            path.unlink()
        torchrun = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--rdzv-backend=c10d",
            "--rdzv-endpoint=127.0.0.1:0",
            "--local-addr=127.0.0.1",
        ]
        subprocess.run([*torchrun, *command(tmp_path, "two", **changes)], check=True, capture_output=True, timeout=300)
    else:
        trained(plan("two", **changes), devices=2)
    one = trained(plan("one", **changes))
    # After one step, Adam's first moment is a tenth of the gradient.
    moments = [
        {k: v for k, v in read_tensors(Run(f).checkpoint)[0].items() if "exp_avg/" in k}
        for f in (one.folder, tmp_path / "two")
    ]
    torch.testing.assert_close(*moments, rtol=1e-3, atol=1e-6)
    (shared,) = latest_scores(tmp_path / "two")
    shutil.rmtree(tmp_path / "two/scores")
    cli("evaluate", tmp_path / "two")
    assert latest_scores(tmp_path / "two") == [shared]


def test_resuming_on_another_number_of_devices(interrupted):
    trained(resumed_plan(interrupted, {}), devices=2)
    assert latest_scores(interrupted)[0].step == 12
