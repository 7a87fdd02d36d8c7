"""Ranking the frames of one dataset by how unusual the model's disagreement with them is.

Every model is wrong on some pixels of every frame, and on some classes more than on others. So a frame is measured
against the other frames: as a whole, and class by class. A score counts standard deviations above the usual frame.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unitax.discovery.contradictions import Contradiction, Fit, Region

SUSPECT = 3  # the score from which a frame is worth a look
_USUAL = 0.9  # the share of frames whose errors in a class count as usual for it
_LEAST_FRAME, _LEAST_REGION = 2e-3, 2e-4  # weights, as shares of the frame, below which differences are noise
_LEAST_SPREAD = 0.1  # of logarithms; without it, any slip would be huge where the model is perfect
_GAIN_UNIT = 0.04  # right masks gain under 0.02 from any move, and most masks that are 2% of the width off over 0.1
_SURE_GAIN = 0.25  # a mask of another frame gains less than this from a flip or a move, by chance
_WIDESPREAD = 0.25  # of a frame's contradicted weight: what must lie outside the class that has the most
_LEAST_WIDESPREAD = 0.05  # of the frame: less is better told region by region
_SPECK = 5e-4  # of the frame: a smaller region is not worth a sentence
_MOST_REGIONS = 3


@dataclass(frozen=True)
class Verdict:
    score: float
    fit: Fit | None  # where a flip or a move explains the disagreement
    widespread: bool  # or else, whether it is far above the usual and no one class explains it
    regions: tuple[Region, ...]  # the most unusual first

    @property
    def kind(self) -> str:
        if self.fit:
            return self.fit.flip or "shifted"
        return "whole mask" if self.widespread else "regions" if self.regions else "none"


def verdicts(found: Sequence[Contradiction]) -> list[Verdict]:
    """For each frame of a dataset."""
    totals = [_by_class(frame.regions) for frame in found]
    usual = _usual(totals)
    excess = [{key: weight / (usual[key] + _LEAST_REGION) for key, weight in total.items()} for total in totals]
    as_whole = _standardised(np.array([frame.weight for frame in found]) + _LEAST_FRAME)
    by_class = _standardised(np.array([max(ratios.values(), default=0) for ratios in excess]) + 0.5)
    return [_verdict(*parts, usual) for parts in zip(found, as_whole.tolist(), by_class.tolist(), strict=True)]


def _verdict(frame: Contradiction, as_whole: float, by_class: float, usual: dict[tuple[str, int], float]) -> Verdict:
    def excess(region: Region) -> float:
        return region.weight / (min(usual["label", region.label], usual["seen", region.seen]) + _LEAST_REGION)

    regions = sorted((r for r in frame.regions if r.area >= _SPECK), key=excess, reverse=True)[:_MOST_REGIONS]
    regions = [region for region in regions if excess(region) >= excess(regions[0]) / 4]
    by_fit = frame.fit.gain / _GAIN_UNIT
    widespread = as_whole >= SUSPECT and frame.area >= _LEAST_WIDESPREAD and _unexplained(frame.regions) >= _WIDESPREAD
    fits = frame.fit.gain >= _SURE_GAIN or (by_fit >= SUSPECT and not widespread)
    return Verdict(max(as_whole, by_class, by_fit), frame.fit if fits else None, widespread, tuple(regions))


def _by_class(regions: Sequence[Region]) -> dict[tuple[str, int], float]:
    """A class painted as another gathers under its label, and a missing object under what the model sees."""
    totals: dict[tuple[str, int], float] = defaultdict(float)
    for region in regions:
        totals["label", region.label] += region.weight
        totals["seen", region.seen] += region.weight
    return totals


def _usual(totals: Sequence[dict[tuple[str, int], float]]) -> dict[tuple[str, int], float]:
    weights = defaultdict(list)
    for total in totals:
        for key, weight in total.items():
            weights[key].append(weight)
    above = int(np.ceil((1 - _USUAL) * len(totals)))  # so many frames may be worse, and they set no standard
    return {key: sorted(some)[-1 - above] if len(some) > above else 0 for key, some in weights.items()}


def _standardised(values: np.ndarray) -> np.ndarray:
    """Logarithms by their quartiles. The lower one limits the spread where many frames are spoilt."""
    logs = np.log(values)
    lower, median, upper = np.quantile(logs, [0.25, 0.5, 0.75], method="lower")
    spread = min(upper - median, 2 * (median - lower)) / 0.674  # a quartile of a normal distribution
    return (logs - median) / max(_LEAST_SPREAD, spread)


def _unexplained(regions: Sequence[Region]) -> float:
    """The share of the weight that lies outside the class with the most."""
    total = sum(region.weight for region in regions)
    return 1 - max(_by_class(regions).values()) / total if total else 0
