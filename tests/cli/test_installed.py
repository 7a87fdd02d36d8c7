import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.slow
def test_an_installed_copy_is_whole_and_works_from_any_folder(tmp_path):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")
    for name in ("unitax", "datasets", "recipes", "taxonomies"):
        shutil.copytree(CHECKOUT / name, tmp_path / "source" / name, ignore=ignored)
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, tmp_path / "source")
    expected = {path.name for path in (tmp_path / "source").glob("*/**/*.*")}
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", tmp_path / "site", tmp_path / "source"], check=True, capture_output=True)
    assert expected <= {path.name for path in (tmp_path / "site/unitax").glob("**/*.*")}
    (tmp_path / "site/unitax/bundled/taxonomies/rvc.yaml").rename(
        tmp_path / "site/unitax/bundled/taxonomies/moved.yaml"
    )
    command = [sys.executable, "-m", "unitax", "compile-taxonomy", "moved", "--json"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, capture_output=True, check=True
    )
    assert len(json.loads(done.stdout)["datasets"]) == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train"], "--datasets"),
        (["train", "--datasets", "kity"], "Did you mean 'kitti'"),
        (["train", "--datasets", "kitti", "--steps", "0"], "steps"),
        (["train", "--datasets", "kitti", "--steps", "5", "--minutes", "1"], "not both"),
        (["train", "--datasets", "kitti", "--recipe", "rvc"], "rvc2020"),
        (["train", "--datasets", "kitti"], "data_semantics.zip"),
        (["evaluate", "nowhere"], "is not a run"),
        (["evaluate"], "either a run"),
        (["compile-taxonomy", "taxonomies/rvc.yaml"], "Did you mean 'rvc'"),
        (["compile-taxonomy", "rvc", "--datasets", "vipr"], "Did you mean 'viper'"),
        (["export", "run", "--out", "m.onnx", "--size", "big"], "WIDTHxHEIGHT"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_nothing(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments, fails=True)
    assert message in result.err and not result.out and not any(tmp_path.iterdir())
