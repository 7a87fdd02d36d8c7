from collections import Counter

import numpy as np
import pytest

from tests.helpers import SEVEN, TINY, blocks, official, own_card, photo, save
from unitax.data.augment import Augmentation, random_crop
from unitax.data.cache import FrameStore
from unitax.data.reader import Reader
from unitax.data.sampling import Pool, Sampler
from unitax.training.job import new_job


@pytest.mark.parametrize("scale", [0.3, 0.77, 1, 2.5])
def test_crops_keep_image_and_labels_aligned_and_pad_with_void(scale):
    rows = blocks(range(5), 0, (90, 140), 30).astype(np.int16)
    image = np.dstack([50 * rows] * 3).astype(np.uint8)
    for seed in range(5):
        crop, labels = random_crop(image, rows, Augmentation(64, (scale, scale)), np.random.default_rng(seed))
        assert crop.shape == (64, 64, 3) and labels.shape == (64, 64)
        assert (crop[..., 0] == 50 * labels)[labels >= 0].mean() > 0.88
        assert (labels >= 0).sum() == pytest.approx(min(64, 90 * scale) * min(64, 140 * scale), rel=0.03)


def test_a_sample_depends_only_on_seed_and_position(seven_root, tmp_path):
    def samples(seed, positions):
        sampler = new_job("fast", TINY | {"datasets": SEVEN, "seed": seed}, tmp_path, seven_root).sampler(seed == 0)
        return {
            position: b"".join(a.tobytes() for a in sampler.sample(position, Augmentation(32)))
            for position in positions
        }

    first = samples(0, range(20))
    assert first == samples(0, reversed(range(20))) != samples(1, range(20))
    assert len(set(first.values())) == 20


def test_labels_point_at_their_own_dataset_beyond_255(seven_root, tmp_path):
    job = new_job("fast", TINY | {"datasets": SEVEN}, tmp_path, seven_root)
    sampler, owners = job.sampler(False), [dataset.name for dataset in job.datasets for _ in dataset.card.table]
    assert len(owners) == len(job.membership()) > 255
    found = [
        {owners[label] for label in np.unique(sampler.sample(p, Augmentation(32))[1]) if label >= 0} for p in range(7)
    ]
    assert found == [{name} for name in SEVEN]


def test_datasets_mix_in_proportion_and_every_frame_has_its_turn():
    pools = [
        Pool(None, [f"{name}{i}" for i in range(size)], share, 0)
        for name, size, share in (("a", 30, 0.75), ("b", 10, 0.25))
    ]
    drawn = [Sampler(pools, 0).choose(position, None)[1] for position in range(40)]
    assert len(set(drawn)) == 40
    assert all(Counter(name[0] for name in drawn[start : start + 4]) == {"a": 3, "b": 1} for start in range(0, 40, 4))


def test_weights_follow_the_square_root_and_crops_favour_rare_classes(tmp_path):
    official(tmp_path, "camvid")
    for number in range(12):
        mask = np.zeros((200, 200), np.uint8)
        mask[151:153, 21:23] = number == 0
        save(tmp_path / f"images/train/{number}.png", photo(number, mask.shape))
        save(tmp_path / f"masks/train/{number}.png", mask)
    (tmp_path / "t.yaml").write_text("extends: all\ndatasets: {mine: {a: road, b: car}}")
    settings = TINY | {"datasets": [str(own_card(tmp_path)), "camvid"], "taxonomy": str(tmp_path / "t.yaml")}
    job = new_job("fast", settings | {"rare_crops": 0.6}, tmp_path / "run", tmp_path)
    assert job.shares() == pytest.approx({"mine": 2 / 3, "camvid": 1 / 3})
    sampler = job.sampler(True)
    showing = np.mean([(sampler.sample(position, Augmentation(32, (1, 1)))[1] == 1).any() for position in range(600)])
    assert showing == pytest.approx(2 / 3 * 0.6 / 2, abs=0.05)


def test_the_cache_gives_the_same_frames_and_notices_changed_files(cli, tmp_path, monkeypatch):
    dataset = official(tmp_path, "camvid")
    assert "6 of 6 frames to write" in cli("data", "cache", "--datasets", "camvid", "--data-root", tmp_path).out
    frame, store = dataset.frames("train")[0], FrameStore(dataset)
    expected = Reader(dataset.card).read(frame)
    with monkeypatch.context() as patch:
        patch.delattr(Reader, "read")
        assert all(map(np.array_equal, store.read(frame), expected))
    save(tmp_path / frame.mask, np.full((48, 64), 5, np.uint8))
    assert (store.read(frame)[1] == 5).all()
    assert "1 of 6 frames to write" in cli("data", "cache", "--datasets", "camvid", "--data-root", tmp_path).out
    assert len(list((store.home / "frames").iterdir())) == 12
