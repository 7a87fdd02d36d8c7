import re
import runpy
import shutil
from pathlib import Path

import pytest

import unitax

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(scenes, tmp_path, monkeypatch):
    shutil.copytree(scenes, tmp_path / "runs/demo")
    monkeypatch.chdir(tmp_path)

    def run(name, length):
        monkeypatch.setattr("sys.argv", [name, str(length)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    return run


def test_the_examples_use_only_public_names_and_the_loop_is_short():
    assert len((EXAMPLES / "own_loop.py").read_text().splitlines()) < 25
    for path in EXAMPLES.glob("*.py"):
        assert "from unitax" not in path.read_text()
        assert set(re.findall(r"\bunitax\.(\w+)", path.read_text())) <= set(unitax.__all__)


@pytest.mark.slow
def test_the_own_loop_learns(example, capsys):
    example("own_loop.py", 6)
    assert float(capsys.readouterr().out.split()[-1]) > 0.25


@pytest.mark.slow
def test_the_lightning_module_leaves_a_run_that_opens_without_code(example, cli):
    example("lightning_module.py", 2)
    assert "fine" in cli("evaluate", "runs/lightning", "--datasets", "runs/demo/fine.yaml").out


@pytest.mark.slow
def test_the_smp_model_trains(example, capsys):
    example("smp_model.py", 2)
    assert "mIoU" in capsys.readouterr().out
    assert unitax.load("runs/fpn").step == 2
