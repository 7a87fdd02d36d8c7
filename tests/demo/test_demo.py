import re

import pytest

from unitax.demo.datasets import TRAINING, meanings


@pytest.mark.slow
def test_the_demo_finds_pickups_that_no_training_set_has(cli, demo_run, demo_data):
    assert not any("pickup" in meanings(name) for name in TRAINING)
    out = cli("demo", "--out", demo_data).out
    assert "drawn" in out and float(re.search(r"pickups with IoU (\d+\.\d)", out)[1]) >= 70


def test_the_demo_overwrites_nothing(cli, tmp_path):
    (tmp_path / "taxonomy.yaml").write_text("mine")
    assert "not the demo's" in cli("demo", "--out", tmp_path, fails=True).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
