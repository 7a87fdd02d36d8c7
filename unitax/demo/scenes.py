"""Small street scenes, drawn from a few polygons."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from unitax.data.colors import Color

HEIGHT, WIDTH = 96, 160
# What can be drawn, with the colour that its label is shown in.
THINGS: dict[str, Color] = {
    "sky": (70, 130, 180),
    "building": (70, 70, 70),
    "tree": (107, 142, 35),
    "sidewalk": (244, 35, 232),
    "road": (128, 64, 128),
    "marking": (255, 255, 255),
    "car": (0, 0, 142),
    "van": (0, 190, 190),
    "pickup": (255, 140, 0),
    "truck": (200, 20, 40),
}

# Each vehicle from the side, facing right, in pixels above its wheels' axis: the body, then the windows.
# Any of them may have any paint, so only the shape tells them apart.
_VEHICLES: dict[str, tuple[list[int], list[int]]] = {
    "car": ([0, 0, 0, 6, 6, 7, 10, 12, 21, 12, 26, 7, 33, 6, 33, 0], [8, 7, 11, 11, 20, 11, 24, 7]),
    "van": ([0, 0, 0, 19, 28, 19, 35, 10, 36, 0], [23, 11, 23, 17, 27, 17, 32, 11]),
    "pickup": ([0, 0, 0, 9, 19, 9, 19, 17, 29, 17, 32, 10, 40, 9, 40, 0], [21, 10, 21, 15, 28, 15, 30, 10]),
    "truck": ([0, 0, 0, 26, 33, 26, 33, 4, 35, 4, 35, 18, 43, 18, 46, 10, 46, 0], [38, 10, 38, 16, 42, 16, 44, 10]),
}


class _Canvas:
    def __init__(self) -> None:
        self.image = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        self.labels = np.zeros((HEIGHT, WIDTH), np.uint8)

    def polygon(self, thing: str, color: Any, points: Any) -> None:
        outline = [np.reshape(points, (-1, 2)).round().astype(np.int32)]
        cv2.fillPoly(self.image, outline, np.clip(color, 0, 255).tolist())
        cv2.fillPoly(self.labels, outline, [list(THINGS).index(thing)])

    def box(self, thing: str, color: Any, left: float, top: float, right: float, bottom: float) -> None:
        self.polygon(thing, color, [left, top, right, top, right, bottom, left, bottom])

    def disc(self, thing: str, color: Any, centre: Sequence[float], radius: float) -> None:
        angles = np.linspace(0, 2 * np.pi, 20)
        self.polygon(thing, color, np.add(centre, radius * np.stack([np.cos(angles), np.sin(angles)], 1)))


def draw_scene(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An RGB image, and each pixel's index into THINGS."""

    def about(*color: int) -> np.ndarray:
        return np.array(color) + random.normal(0, 12) + random.normal(0, 5, 3)

    canvas, horizon = _Canvas(), random.uniform(34, 44)
    canvas.box("sky", about(150, 195, 235), 0, 0, WIDTH, HEIGHT)
    left = random.uniform(-20, 0)
    while left < WIDTH:
        right, top = left + random.uniform(18, 38), random.uniform(4, 24)
        canvas.box("building", about(175, 150, 130), left, top, right, horizon)
        for x in np.arange(left + 3, right - 5, 7):
            for y in np.arange(top + 3, horizon - 6, 8):
                canvas.box("building", (85, 90, 110), x, y, x + 2, y + 3)
        left = right + random.uniform(0, 16)
    canvas.box("sidewalk", about(185, 180, 172), 0, horizon, WIDTH, HEIGHT)
    canvas.box("road", about(85, 85, 90), 0, horizon + 9, WIDTH, HEIGHT)
    for x in random.uniform(0, WIDTH, random.integers(1, 4)):
        canvas.box("tree", (95, 70, 45), x - 1, horizon - 10, x + 1, horizon + 3)
        canvas.disc("tree", about(65, 130, 60), (x, horizon - 15), random.uniform(7, 11))
    middle = (horizon + 9 + HEIGHT) / 2
    for x in np.arange(random.uniform(-30, 0), WIDTH, 34):
        canvas.box("marking", about(235, 235, 225), x, middle - 2, x + 19, middle + 2)
    for ground, scale in ((middle - 9, 0.9), (HEIGHT - 8, 1.1)):
        for start in (0, WIDTH / 2):
            if random.random() < 0.8:
                place = (start + random.uniform(0, 28), ground + random.uniform(-2, 2))
                _draw_vehicle(canvas, random, place, scale * random.uniform(0.92, 1.08))
    noisy = canvas.image * random.uniform(0.85, 1.1) + random.normal(0, 4, canvas.image.shape)
    return noisy.clip(0, 255).astype(np.uint8), canvas.labels


def _draw_vehicle(canvas: _Canvas, random: np.random.Generator, place: tuple[float, float], scale: float) -> None:
    thing = str(random.choice(list(_VEHICLES)))
    body, windows = (np.reshape(points, (-1, 2)) for points in _VEHICLES[thing])
    length, mirrored = body[:, 0].max(), random.random() < 0.5

    def placed(points: Any) -> np.ndarray:
        x, y = np.transpose(points)
        return np.stack([place[0] + scale * (length - x if mirrored else x), place[1] - scale * y], -1)

    canvas.polygon(thing, random.permutation([230, random.uniform(30, 230), 40]), placed(body))
    canvas.polygon(thing, (200, 230, 245), placed(windows))
    for wheel in placed([(7, 0), (length - 7, 0)]):
        canvas.disc(thing, (20, 20, 20), wheel.tolist(), 3.6 * scale)
