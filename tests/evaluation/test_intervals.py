from functools import cache

import numpy as np
import pytest

from unitax.data.scoring import Rule, mean
from unitax.runs.resampling import Bootstrap, block_length, interval

RULE = Rule()


def sequence(random, frames, likeness, classes=5):
    """The counts of frames whose class sizes and error rates follow AR(1) processes with this correlation."""
    noise = random.normal(size=(frames, 2 * classes + 1))
    for index in range(1, frames if likeness else 0):
        noise[index] = likeness * noise[index - 1] + (1 - likeness**2) ** 0.5 * noise[index]
    size = (1000 * np.exp(0.7 * noise[:, :classes])).astype(int)
    missed = (size / (1 + np.exp(1.2 - 0.6 * noise[:, classes:-1] - 0.6 * noise[:, -1:]))).astype(int)
    return {"key": keys(frames), "closed": np.stack([size - missed, np.roll(missed, 1, 1), missed], 1)}


def keys(frames):
    return np.char.add("frame", np.arange(frames).astype(str))


@cache
def bootstrap(frames, block):
    return Bootstrap(keys(frames), block)


def coverage(frames, likeness, trials):
    """How often the interval holds the true mIoU: with single frames, and with the blocks that are chosen."""
    random = np.random.default_rng(0)
    truth, held = mean(RULE.ious(sequence(random, 200_000, 0)["closed"].sum(0))), []
    for _ in range(trials):
        counts = sequence(random, frames, likeness)
        bounds = [interval(bootstrap(frames, b).means(counts["closed"], RULE)) for b in (1, block_length(counts))]
        held.append([low < truth < high for low, high in bounds])
    bootstrap.cache_clear()
    return np.mean(held, 0)


@pytest.mark.slow
@pytest.mark.parametrize(("frames", "likeness", "least"), [(100, 0, 0.91), (100, 0.5, 0.89), (100, 0.8, 0.85)])
def test_the_interval_holds_the_truth_about_as_often_as_it_says(frames, likeness, least):
    single, blocks = coverage(frames, likeness, 300)
    assert least <= blocks < 0.99
    assert single < 0.8 if likeness else single == pytest.approx(blocks, abs=0.01)


@pytest.mark.parametrize("frames", [1, 2, 7, 30, 200])
def test_independent_frames_are_drawn_singly(frames):
    random = np.random.default_rng(0)
    assert sum(block_length(sequence(random, frames, 0)) > 1 for _ in range(50)) <= 1


def test_single_frames_get_the_draws_of_format_1():
    random = np.random.RandomState(0)
    expected = [np.bincount(random.randint(13, size=13), minlength=13) for _ in range(1000)]
    assert np.array_equal(bootstrap(13, 1).times, expected)


def test_repeating_each_frame_does_not_narrow_the_interval():
    counts = sequence(np.random.default_rng(0), 60, 0)
    repeated = {"key": keys(480), "closed": counts["closed"].repeat(8, 0)}
    width = np.ptp(interval(bootstrap(60, 1).means(counts["closed"], RULE)))
    found = np.ptp(interval(bootstrap(480, block_length(repeated)).means(repeated["closed"], RULE)))
    assert 0.8 < found / width < 1.4


def test_neighbours_are_found_by_number_and_across_cameras():
    random = np.random.default_rng(0)
    counts = sequence(random, 200, 0.8)
    by_name = np.argsort(counts["key"])  # frame1, frame10, frame100
    assert block_length({name: values[by_name] for name, values in counts.items()}) == block_length(counts) > 8
    cameras = np.stack([counts["closed"], sequence(random, 200, 0.8)["closed"]], 1).reshape(400, 3, -1)
    assert block_length({"key": keys(400), "closed": cameras}) > 8
