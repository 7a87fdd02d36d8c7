import os
import socket

import pytest

from unitax.demo import datasets

# Before the libraries are imported: nothing may leave this machine.
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A folder with runs/demo in it: the demo's cards and taxonomy, with a few of its drawn scenes."""
    folder = tmp_path_factory.mktemp("scenes")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets, "_TRAIN_FRAMES", 16)
        patch.setattr(datasets, "_VAL_FRAMES", 2)
        patch.setattr(datasets, "TRAINING", [*datasets.TRAINING, datasets.FINE])  # to fine-tune on
        datasets.write_demo(folder / "runs/demo")
    return folder / "runs/demo"


@pytest.fixture
def train(cli, scenes, tmp_path):
    """A short training on one of the drawn datasets. Returns its folder or, if it fails, the message."""

    def run(*arguments, out="run", steps=2, crop=40, datasets="east", fails=False):
        data = ["--datasets", scenes / f"{datasets}.yaml", "--taxonomy", scenes / "taxonomy.yaml"]
        length = ["--steps", steps, "--crop", crop, "--batch-size", 4]
        machine = ["--set", "workers=0", "--set", "compile=false", "--set", "precision=float32", "--set", "device=cpu"]
        result = cli("train", *data, *length, *machine, "--out", tmp_path / out, *arguments, fails=fails)
        return result.err if fails else tmp_path / out

    return run


@pytest.fixture
def no_network(monkeypatch):
    """The hub's client is online again, and the test fails if anything so much as looks a host up."""
    asked = []

    def refuse(*arguments, **_):
        asked.append(arguments)
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert not asked
