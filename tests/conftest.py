import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from tests.helpers import SEVEN, TINY, write_official
from unitax.cli.main import main
from unitax.demo.datasets import demo_plan, write_demo
from unitax.training.launch import train
from unitax.training.plan import new_plan

REAL_DATA = Path(os.environ.get("UNITAX_DATA", "/nonexistent")).resolve()
KEPT_DEMO = os.environ.get("UNITAX_TEST_DEMO")  # a folder that 'unitax demo' wrote, to spare training it again


def pytest_collection_modifyitems(items):
    """One test starts the demo's training at once. The others that need it go last, so that no process waits for it."""
    later = [item for item in items if "demo_run" in item.fixturenames]
    items[:] = [*later[:1], *(item for item in items if "demo_run" not in item.fixturenames), *later[1:]]


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the user's data or cache, or reaches the network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNITAX_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        patch.delenv("UNITAX_DATA", raising=False)
        yield


@pytest.fixture(scope="session")
def real_data():
    if not ((REAL_DATA / "kitti").is_dir() and (REAL_DATA / "camvid").is_dir()):
        pytest.skip("UNITAX_DATA does not hold kitti and camvid")
    return REAL_DATA


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and insists on success unless told otherwise."""

    def run(*arguments, fails=False):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert bool(ended.value.code) == fails, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def seven_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("seven")
    for name in [*SEVEN, "camvid"]:
        write_official(root, name)
    return root


@pytest.fixture(scope="session")
def seven_run(seven_root, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "seven"
    return train(new_plan("fast", TINY | {"datasets": SEVEN}, out, seven_root)).run.folder


@pytest.fixture(scope="session")
def demo_data(tmp_path_factory):
    """Made once, also where several processes share the tests out."""
    if KEPT_DEMO:
        return Path(KEPT_DEMO)
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "demo"
    with FileLock(f"{folder}.lock"):
        write_demo(folder)
    return folder


@pytest.fixture(scope="session")
def demo_run(demo_data):
    """The demo's model, properly trained."""
    with FileLock(f"{demo_data}.run.lock"):
        if not (demo_data / "run/report.html").exists():
            train(demo_plan(demo_data, demo_data / "run"))
    return demo_data / "run"


@pytest.fixture
def own_run(demo_run, tmp_path):
    """A copy of it that a test may change."""
    return shutil.copytree(demo_run, tmp_path / "own")
