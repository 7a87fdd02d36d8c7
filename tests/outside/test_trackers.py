"""Against the real libraries: mlflow's local database, and wandb in offline mode."""

import json
import threading
from types import SimpleNamespace

import pytest

import unitax
from tests.helpers import TINY
from tests.outside import small
from unitax.runs.config import Config
from unitax.runs.run import Run
from unitax.training import trackers


def cut_and_resumed(scenes, out, tracker):
    settings = TINY | {"taxonomy": scenes / "taxonomy.yaml", "steps": 4, "log_every": 1, "log": [tracker]}
    with pytest.raises(InterruptedError):
        unitax.train(scenes / "east.yaml", out=out, recipe="demo", callbacks=[small.interrupt_at(2)], **settings)
    unitax.train(resume=out)
    return Run(out).read_metrics()


@pytest.mark.slow
def test_mlflow_gets_one_run_across_a_resume(scenes, tmp_path, monkeypatch, no_network):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    records = cut_and_resumed(scenes, tmp_path / "first", "mlflow")
    import mlflow

    client = mlflow.MlflowClient()
    (run,) = client.search_runs(["0"])
    assert (run.info.run_name, run.info.status, run.data.params["model.width"]) == ("first", "FINISHED", "8")
    history = {metric.step: metric.value for metric in client.get_metric_history(run.info.run_id, "loss/east")}
    assert history == {record["step"]: record["loss/east"] for record in records if "loss" in record}
    assert sorted(history) == [1, 2, 3, 4]
    assert run.data.metrics["miou/east"] == records[-1]["miou/east"]


@pytest.mark.slow
def test_wandb_gets_one_run_across_a_resume(scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    records = cut_and_resumed(scenes, tmp_path / "first", "wandb")
    import wandb

    wandb.teardown()
    files = [*tmp_path.glob("wandb/offline-run-*/*.wandb")]
    assert {path.name for path in files} == {
        f"run-{json.loads((tmp_path / 'first/trackers.json').read_text())['wandb']}.wandb"
    }
    stored = b"".join(path.read_bytes() for path in files)
    for record in records:
        assert f"{record.get('loss/east', record.get('miou/east'))}"[:10].encode() in stored


@pytest.fixture
def fake(tmp_path, monkeypatch):
    """A tracker in mlflow's place, and a function that logs two steps to it and returns the notices."""

    class Fake:
        ids, logged = [], []

        def __init__(self, name, settings, id):
            self.ids.append(id)
            self.id = "abc"

        def log(self, values):
            self.logged.append(values)

        def close(self, failed): ...

    def log(has_saved=False):
        notices, run = [], SimpleNamespace(folder=tmp_path, name="a", metrics="metrics.jsonl", has_saved=has_saved)
        with trackers.trackers(Config(log=["mlflow"]), run, SimpleNamespace(notice=notices.append)) as (callback,):
            callback({"step": 1, "loss": float("nan")})
            callback({"step": 2, "loss": 0.5})
        return notices

    monkeypatch.setitem(trackers._TRACKERS, "mlflow", Fake)
    return Fake, log


def test_only_a_run_that_goes_on_continues_its_trackers(fake, tmp_path):
    tracker, log = fake
    assert log() == log(has_saved=True) == log() == []
    (tmp_path / "trackers.json").write_text('{"mlflow": "../elsewhere"}')
    log(has_saved=True)
    assert tracker.ids == [None, "abc", None, None]
    assert tracker.logged[:2] == [{"step": 1}, {"step": 2, "loss": 0.5}]


@pytest.mark.parametrize("method", ["__init__", "log", "close"])
def test_an_outage_is_one_notice(method, fake, monkeypatch):
    tracker, log = fake
    back = threading.Event()

    def fail(*_):
        raise ConnectionError("the server is down")

    setattr(tracker, method, fail)
    (notice,) = log()
    assert "the server is down" in notice

    monkeypatch.setattr(trackers, "_PATIENCE", 0.01)
    setattr(tracker, method, lambda *_: back.wait() and fail())
    (notice,) = log()
    back.set()
    assert "does not answer" in notice


def test_an_unknown_or_missing_tracker_is_refused_before_the_run_is_made(train, tmp_path, monkeypatch):
    assert "Did you mean 'wandb'?" in train("--log", "wanb", fails=True)
    monkeypatch.setattr(trackers, "find_spec", lambda _: None)
    assert "pip install mlflow" in train("--log", "mlflow", fails=True)
    assert not (tmp_path / "run").exists()
