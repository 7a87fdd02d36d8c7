"""The bootstrap behind every interval. Where neighbouring frames are alike, as in a video, it draws blocks of them."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from unitax.data.scoring import Rule, mean

DRAWS = 1000
METRICS = {"miou": "closed", "miou_open": "open"}  # each with the counts that it comes from

_SURE = 3  # standard errors by which a correlation must exceed 0, so that independent frames rarely get blocks
_LONGER = 2  # an interval needs longer blocks than a variance does, to hold the truth often enough
_FEWEST_BLOCKS = 4  # in a split; with fewer, the draws would hardly differ


class Bootstrap:
    """Draws of a split's frames. The same keys and block length always give the same draws, so runs can be paired."""

    def __init__(self, keys: np.ndarray, block: int) -> None:
        self.count, self.block = len(keys), block
        random = np.random.RandomState(0)  # its stream is frozen for every release of NumPy
        order = np.arange(self.count) if block == 1 else in_sequence(keys)
        self.times = np.empty((DRAWS, self.count))  # how often each frame is drawn
        for times in self.times:
            starts = random.randint(self.count, size=(math.ceil(self.count / block), 1))
            places = (starts + np.arange(block)).ravel()[: self.count] % self.count
            times[:] = np.bincount(order[places], minlength=self.count)

    def means(self, outcomes: np.ndarray, rule: Rule) -> np.ndarray:
        """The mIoU of each draw, from each frame's true positives, false positives and false negatives [N, 3, K]."""
        drawn = np.nan_to_num(mean(self._ious(outcomes, rule)))
        return self._widened(drawn, np.nan_to_num(mean(rule.ious(outcomes.sum(0)))))

    def classes(self, outcomes: np.ndarray, rule: Rule) -> np.ndarray:
        """[DRAWS, K]: each class's IoU, or NaN where a draw leaves it out."""
        return self._widened(self._ious(outcomes, rule), rule.ious(outcomes.sum(0)))

    def _ious(self, outcomes: np.ndarray, rule: Rule) -> np.ndarray:
        return rule.ious((self.times @ outcomes.reshape(self.count, -1)).reshape(DRAWS, 3, -1))

    def _widened(self, drawn: np.ndarray, figure: np.ndarray) -> np.ndarray:
        """Blocks are few: their draws miss classes, which shifts them, and they understate the spread."""
        if self.block == 1:
            return drawn
        share = self.block / self.count
        point = 1.96 + 2.9694 * share + 0.416 * share**2 - 0.5324 * share**3  # of 97.5% (Kiefer and Vogelsang, 2005)
        return figure + (drawn - mean(drawn.T)) * point / 1.96


def resample(counts: Mapping[str, np.ndarray], rule: Rule, block: int) -> dict[str, list[float]]:
    """Each metric over the draws, as a score stores it."""
    bootstrap = Bootstrap(counts["key"], block)
    return {metric: bootstrap.means(counts[name], rule).round(6).tolist() for metric, name in METRICS.items()}


def interval(drawn: Sequence[float] | np.ndarray, lowest: float = 0) -> tuple[float, float]:
    """The middle 95% of draws of an IoU or, with `lowest` at -1, of a difference between two."""
    low, high = np.nanquantile(drawn, [0.025, 0.975]).clip(lowest, 1)
    return float(low), float(high)


def block_length(counts: Mapping[str, np.ndarray]) -> int:
    """How many neighbours to draw together: 1 unless they are alike in what they show or in how well they score."""
    hits, false, missed = np.moveaxis(counts["closed"][in_sequence(counts["key"])], 1, 0)
    union = hits + false + missed
    total = np.maximum(1, union.sum(0))
    influence = ((hits - union * hits.sum(0) / total) / total).sum(1, keepdims=True)  # of each frame on the mIoU
    longest = max(_length_for(hits + missed), _length_for(influence))
    return max(1, min(longest, len(hits) // _FEWEST_BLOCKS))


def _length_for(series: np.ndarray) -> int:
    """For series [N, K], from the length that best estimates the variance of a mean (Politis and White, 2004)."""
    count = len(series)
    correlations = _autocorrelations(series)
    if correlations[:2].max(initial=0) < _SURE / count**0.5:  # two lags, for the frames of two cameras that alternate
        return 1
    pairs = correlations[: len(correlations) // 2 * 2].reshape(-1, 2).sum(1)
    kept = correlations[: 2 * int(np.cumprod(pairs > 1 / count**0.5).sum())]  # until they are lost in the noise
    reach = 2 * (kept * np.arange(1, len(kept) + 1)).sum() / (1 + 2 * kept.sum())
    return round(_LONGER * (1.5 * count * reach**2) ** (1 / 3))


def _autocorrelations(series: np.ndarray) -> np.ndarray:
    """At lags from 1, as the mean over the columns that vary. They are of ranks, so that no odd frame decides them."""
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in series.T], float)
    ranks = ranks[ranks.any(1)]
    if not len(ranks):
        return np.zeros(0)
    ranks -= ranks.mean(1, keepdims=True)
    power = (np.abs(np.fft.rfft(ranks, 2 * len(series))) ** 2).sum(0)
    products = np.fft.irfft(power)[: len(series)]
    return products[1:] / products[0]


def in_sequence(keys: np.ndarray) -> np.ndarray:
    """The frames' indexes in the order of their names, with frame9 before frame10."""
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(24), key) for key in keys]
    return np.argsort(padded, kind="stable")
