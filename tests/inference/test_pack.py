import json
import shutil
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest

import unitax
from tests.helpers import photo, save
from tests.inference.conftest import MODEL, Small
from unitax.runs import unpack
from unitax.runs.run import Run
from unitax.runs.scores import latest_scores


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, content):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return path


@pytest.fixture
def pack(cli, small_run, tmp_path):
    cli("pack", small_run, "--out", tmp_path / "pack.zip")
    return tmp_path / "pack.zip"


def test_a_pack_alone_predicts_the_masks_of_its_run(cli, small, tmp_path):
    segmenter, image = small(working_size=24), save(tmp_path / "a.png", photo(0))
    run = segmenter.save(tmp_path / "run").folder
    cli("predict", run, *MODEL, image, "--labels", "two", "--out", tmp_path / "first")
    for _ in range(2):
        cli("pack", run, "--out", tmp_path / "pack.zip")
    shutil.rmtree(run), shutil.rmtree(tmp_path / "cards")
    cli("predict", tmp_path / "pack.zip", *MODEL, image, "--labels", "two", "--out", tmp_path / "second")
    assert (tmp_path / "first/a.png").read_bytes() == (tmp_path / "second/a.png").read_bytes()
    with pytest.raises(unitax.UnitaxError, match="never imports code"):
        unitax.load(tmp_path / "pack.zip")


def test_a_pack_names_no_path_and_no_frame(cli, small, tmp_path):
    lists = "splits: {val: {only: [patient7]}, train: {without: [val]}, test: {}}\nlicence: 'Ours | <b>'"
    run = small(f"{lists}\nlabelled_by: secret/teacher", "skip: [patient9]").save(tmp_path / "run")
    config = run.manifest["config"]
    config |= {"init": "secret/first", "taxonomy": str(tmp_path / "secret/t.yaml")}
    config["model"] |= {"weights": "../secret/w.pth", "settings": {"from": ["hf:/secret/folder", "C:\\secret\\a"]}}
    (run.folder / "run.json").write_text(json.dumps(run.manifest))
    cli("pack", run.folder, "--out", tmp_path / "pack.zip")
    content = members(tmp_path / "pack.zip")
    for word in (str(tmp_path.parent), "secret", "patient"):
        assert not [name for name, data in content.items() if word.encode() in data]
    assert rb"| Ours \| \<b\> |" in content["README.md"]
    splits = Run(tmp_path / "pack.zip").cards["one"].splits
    assert [name for name, split in splits.items() if split.listed_in] == ["val", "train"]


@pytest.mark.parametrize("name", ["../a.yaml", "/a.yaml", "cards/../../a.yaml", "cards/..\\a.yaml", "model.py"])
def test_only_a_runs_own_files_are_unpacked(pack, tmp_path, monkeypatch, name):
    monkeypatch.setenv("UNITAX_CACHE", str(tmp_path / "cache"))
    with pytest.raises(unitax.UnitaxError, match="is not a pack: it holds"):
        Run(zipped(tmp_path / "other.zip", members(pack) | {name: "x"}))
    assert not (tmp_path / "cache").exists()


def test_oversized_and_damaged_packs_are_refused(pack, tmp_path, monkeypatch):
    monkeypatch.setattr(unpack, "_MOST_TABLE_BYTES", 100_000)
    monkeypatch.setattr(unpack, "_MOST_COUNT_BYTES", 100_000)
    counts = zipped(BytesIO(), {"closed.npy": bytes(200_000)}).getvalue()
    for more in ({"frames.txt": bytes(200_000)}, {"scores/a-val-0-0.npz": counts}):
        with pytest.raises(unitax.UnitaxError, match="too much"):
            Run(zipped(tmp_path / "large.zip", members(pack) | more))
    pack.write_bytes(pack.read_bytes()[:-100])
    with pytest.raises(unitax.UnitaxError, match="copied whole"):
        unitax.load(pack, model=Small)


def test_pack_replaces_only_its_own_file(cli, small_run, tmp_path):
    (tmp_path / "download.zip").write_text("mine")
    assert "--force" in cli("pack", small_run, "--out", tmp_path / "download.zip", fails=True).err
    assert ".zip" in cli("pack", small_run, "--out", tmp_path / "model", fails=True).err


@pytest.mark.slow
def test_a_trained_pack_is_small_keeps_its_scores_and_is_taken_as_a_run(cli, demo_run, demo_data, tmp_path):
    pack = tmp_path / "pack.zip"
    assert "MIT" in cli("pack", demo_run, "--out", pack).out
    content, stored = members(pack), Run(demo_run).manifest["datasets"]["north"]["root"]
    assert pack.stat().st_size < 1.02 * (demo_run / "model.safetensors").stat().st_size
    assert not [name for name, data in content.items() if stored.rpartition("/")[0].encode() in data]
    counts = next(data for name, data in content.items() if name.endswith(".npz"))
    assert np.load(BytesIO(counts))["key"][1] == "frame 2"
    before, after = latest_scores(demo_run), latest_scores(Run(pack).folder)
    assert [score.summary() for score in after] == [score.summary() for score in before]
    again = json.loads(cli("evaluate", pack, "--datasets", "north", "--data-root", demo_data / "data", "--json").out)
    assert again["north"]["miou"] == pytest.approx(
        next(s.figures["miou"] for s in before if s.dataset == "north"), 1e-4
    )
    assert "pack" in cli("leaderboard", pack, demo_run).out
    ZipFile(pack.with_name("submission.zip"), "w").close()
    pack.with_name("half.zip").write_bytes(pack.read_bytes()[:1000])
    board = cli("leaderboard", pack.parent, demo_run)
    assert pack.name in board.out and "submission" not in board.out + board.err
    assert "half.zip is left out" in board.err
    assert "frame 1" not in cli("compare", pack, demo_run, "--out", tmp_path / "c.html").out
    assert "is a pack" in cli("report", pack, fails=True).err


@pytest.mark.slow
def test_a_pack_keeps_the_public_splits_and_can_be_trained_on(cli, seven_run, seven_root, tmp_path):
    cli("pack", seven_run, "--out", tmp_path / "pack.zip")
    assert Run(tmp_path / "pack.zip").cards["scannet"].splits == Run(seven_run).cards["scannet"].splits
    start = ("--init", tmp_path / "pack.zip", "--datasets", "kitti", "--data-root", seven_root, "--steps", 1)
    cli("train", *start, "--out", tmp_path / "next")
    assert Run(tmp_path / "next").seen.keys() == Run(seven_run).seen.keys()
