"""Where a model contradicts one mask. Both are compared on a grid of cells, whatever the frame's size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch

from unitax.data.card import Card
from unitax.data.space import LabelSpace
from unitax.discovery.opinions import allowed, class_concepts, logits_at
from unitax.inference.tiling import Tile

_CELLS = 20_000  # about as fine as a network's logits on a small frame
_SURE = 1000  # odds against a label at which a cell counts in full; lesser odds count in proportion
_FARTHEST = 0.1  # of the longer side: how far a mask is moved in search of a better fit
_LEAST_ERROR = 0.01  # of the frame, added to its error so that mending next to nothing is no gain
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_FLIPS = {"mirrored": (1,), "upside down": (0,), "turned by 180 degrees": (0, 1)}


@dataclass(frozen=True)
class Opinion:
    """What the model sees in a frame."""

    mass: np.ndarray  # [rows, h, w] the probability of each row of the card
    seen: np.ndarray  # [h, w] the likeliest of `Judge.names`
    best: np.ndarray  # [h, w] its probability


class Region(NamedTuple):
    """The cells of one label in which the model sees one other class. Both sizes are shares of the frame."""

    label: int
    seen: int
    area: float
    weight: float  # as `area`, with each cell counted by how sure the model is


class Fit(NamedTuple):
    """The flip or move of the mask that the model likes best."""

    gain: float  # the share of the disagreement that it removes
    flip: str = ""
    move: tuple[float, float] = (0, 0)  # down and right, as shares of the height and the width


class Contradiction(NamedTuple):
    weight: float  # of all contradicted cells, outlines too
    area: float  # of those in `regions`
    regions: tuple[Region, ...]
    fit: Fit


class Judge:
    """Turns logits into opinions about the classes of one card."""

    def __init__(self, space: LabelSpace, card: Card) -> None:
        classes, meanings = class_concepts(space), space.meanings(card)
        membership = np.array([allowed(classes, held.ranks) for held in meanings])
        self.judged = np.array([row.any() for row in membership])  # not classes that are ignored, or unknown
        # One of the model's classes may speak for several labels, such as a wall and its windows. It contradicts
        # none of them, and is told as the one that holds its foremost concept, or else by its own name.
        owner = {concept: row for row, held in enumerate(meanings) for concept in held.ranks}
        told = np.array([next((owner[c] for c in concepts if c in owner), -1) for concepts in classes])
        foreign = np.flatnonzero(told < 0)
        told[foreign] = len(meanings) + np.arange(len(foreign))
        self.names = [*card.names, *(space.classes[index] for index in foreign)]
        self._table = np.vstack([membership, np.arange(len(self.names))[:, None] == told])

    def opinion(self, tiles: Iterable[Tile], shape: tuple[int, ...]) -> Opinion:
        ys, xs = _centres(shape)
        mass = np.empty((len(self._table), len(ys), len(xs)), np.float32)
        for tile in tiles:
            rows, columns = (
                slice(*np.searchsorted(axis, [place.start, place.stop]))
                for axis, place in zip((ys, xs), tile.place, strict=True)
            )
            y, x = np.meshgrid(ys[rows], xs[columns], indexing="ij")
            probabilities = logits_at(tile, y.ravel(), x.ravel()).softmax(0)
            table = torch.as_tensor(self._table, dtype=probabilities.dtype, device=probabilities.device)
            mass[:, rows, columns] = (table @ probabilities).reshape(len(table), *y.shape).cpu().numpy()
        by_label, by_name = np.split(mass, [len(self.judged)])
        return Opinion(by_label, by_name.argmax(0).astype(np.int16), by_name.max(0))

    def cells(self, rows: np.ndarray) -> np.ndarray:
        """A mask on the grid, with -1 where it is not judged."""
        small = rows[np.ix_(*_centres(rows.shape))]
        return np.where(np.append(self.judged, False)[small], small, -1).astype(np.int16)


def contradiction(opinion: Opinion, cells: np.ndarray) -> tuple[Contradiction, np.ndarray]:
    """How the opinion differs from a mask on its grid, and the cells [h, w] of its regions."""
    own, seen = _mass_of(opinion, cells), opinion.seen
    wrong = (cells >= 0) & (own < 0.5) & (own < opinion.best)
    weights = np.where(wrong, np.minimum(opinion.best / np.maximum(own, 1e-9) - 1, _SURE) / _SURE, 0)
    inner = wrong.copy()
    for other in np.unique(seen[wrong]):  # next to the class that the model sees, a cell is only an outline
        inner &= (seen != other) | (cv2.dilate((cells == other).view(np.uint8), _NEIGHBOURS) == 0)
    pairs, which = np.unique(cells[inner].astype(np.int32) << 16 | seen[inner], return_inverse=True)
    areas, sums = np.bincount(which) / cells.size, np.bincount(which, weights[inner]) / cells.size
    regions = tuple(map(Region, (pairs >> 16).tolist(), (pairs & 0xFFFF).tolist(), areas.tolist(), sums.tolist()))
    return Contradiction(float(weights.mean()), float(inner.mean()), regions, _best_fit(opinion, cells, own)), inner


def _mass_of(opinion: Opinion, cells: np.ndarray) -> np.ndarray:
    """Each cell's probability of its label. It means nothing at -1."""
    return np.take_along_axis(opinion.mass, cells[None], 0)[0]


def _best_fit(opinion: Opinion, cells: np.ndarray, own: np.ndarray) -> Fit:
    """A change gains the probability that it adds to the cells that are judged both before and after it."""
    judged = cells >= 0
    error = float((1 - own)[judged].sum()) + _LEAST_ERROR * cells.size
    fits = [Fit(0)]
    for name, axes in _FLIPS.items():
        flipped = np.flip(cells, axes)
        fits.append(Fit(float((_mass_of(opinion, flipped) - own)[judged & (flipped >= 0)].sum()) / error, name))

    # The gains of all moves at once are a cross-correlation, summed over the classes.
    reach = math.ceil(_FARTHEST * max(cells.shape))
    size = [cv2.getOptimalDFTSize(length + reach) for length in cells.shape]
    spectrum = np.zeros((size[0], size[1] // 2 + 1), np.complex64)
    for row in np.unique(cells[judged]):
        added, labelled = (opinion.mass[row] - own) * judged, (cells == row).astype(np.float32)
        spectrum += np.fft.rfft2(added, size) * np.fft.rfft2(labelled, size).conj()
    moves = np.arange(-reach, reach + 1)
    gains = np.fft.irfft2(spectrum, size)[np.ix_(moves, moves)] / error
    down, right = moves[[*np.unravel_index(gains.argmax(), gains.shape)]].tolist()
    if down or right:
        fits.append(Fit(float(gains.max()), move=(down / cells.shape[0], right / cells.shape[1])))
    return max(fits, key=lambda fit: fit.gain)


def _centres(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The pixel in the middle of each cell, along each axis."""
    side = max(1, math.sqrt(shape[0] * shape[1] / _CELLS))
    counts = [max(1, round(length / side)) for length in shape]
    ys, xs = (((np.arange(n) + 0.5) * length / n).astype(int) for n, length in zip(counts, shape, strict=True))
    return ys, xs
