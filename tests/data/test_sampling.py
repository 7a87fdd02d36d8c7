from collections import Counter

import numpy as np
import pytest

from tests.helpers import SEVEN, TINY, blocks, official, own_card, photo, save
from unitax.data.augment import Augmentation, random_crop
from unitax.data.cache import FrameStore
from unitax.data.dataset import Frame
from unitax.data.reader import Reader
from unitax.data.sampling import Sampler, open_pools
from unitax.data.space import LabelSpace
from unitax.training.plan import new_plan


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
        sampler = new_plan("fast", TINY | {"datasets": SEVEN, "seed": seed}, tmp_path, seven_root).sampler(seed == 0)
        return {
            position: b"".join(a.tobytes() for a in sampler.sample(position, Augmentation(32))[:3])
            for position in positions
        }

    first = samples(0, range(20))
    assert first == samples(0, reversed(range(20))) != samples(1, range(20))
    assert len(set(first.values())) == 20


def test_labels_point_at_their_own_dataset_beyond_255(seven_root, tmp_path):
    plan = new_plan("fast", TINY | {"datasets": SEVEN}, tmp_path, seven_root)
    sampler, owners = plan.sampler(False), [dataset.name for dataset in plan.space.datasets for _ in dataset.card.table]
    assert len(owners) == len(plan.space.table) > 255
    found = [
        {owners[label] for label in np.unique(sampler.sample(p, Augmentation(32))[1]) if label >= 0} for p in range(7)
    ]
    assert found == [{name} for name in SEVEN]


def test_datasets_mix_in_proportion_and_every_frame_has_its_turn(seven_root):
    space = LabelSpace.compile("kitti,camvid", data_root=seven_root)
    pools = open_pools(space, {"kitti": [Frame("a", "")] * 30, "camvid": [Frame("b", "")] * 10})
    sampler = Sampler(space, pools, [0.75, 0.25])
    drawn = [sampler.choose(position) for position in range(40)]
    assert len(set(drawn)) == 40
    assert all(Counter(pair[0] for pair in drawn[start : start + 4]) == {0: 3, 1: 1} for start in range(0, 40, 4))


def test_after_an_edit_only_that_mask_is_counted_again(tmp_path, monkeypatch):
    dataset = official(tmp_path, "camvid")
    frames, store = dataset.frames("train"), FrameStore(dataset)
    expected = store.class_pixels(frames)
    save(tmp_path / frames[1].mask, np.full((48, 64), 5, np.uint8))
    expected[1] = np.eye(12)[5] * 48 * 64
    read, labels = [], Reader.labels
    monkeypatch.setattr(Reader, "labels", lambda self, frame: read.append(frame) or labels(self, frame))
    assert (store.class_pixels(frames) == expected).all() and read == [frames[1]]
    assert len(list(store.home.glob("pixels*"))) == 1


def test_weights_follow_the_square_root_and_crops_favour_rare_classes(tmp_path):
    official(tmp_path, "camvid")
    for number in range(12):
        mask = np.zeros((200, 200), np.uint8)
        mask[151:153, 21:23] = number == 0
        save(tmp_path / f"images/train/{number}.png", photo(number, mask.shape))
        save(tmp_path / f"masks/train/{number}.png", mask)
    (tmp_path / "t.yaml").write_text("extends: all\ndatasets: {mine: {a: road, b: car}}")
    settings = TINY | {"datasets": [str(own_card(tmp_path)), "camvid"], "taxonomy": str(tmp_path / "t.yaml")}
    plan = new_plan("fast", settings | {"rare_crops": 0.6}, tmp_path / "run", tmp_path)
    assert plan.weights() == pytest.approx({"mine": 2 / 3, "camvid": 1 / 3})
    sampler = plan.sampler(True)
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
