"""A run's metrics log as plots."""

from io import BytesIO
from typing import Any

import numpy as np

from unitax.data.colors import Color, distinct_colors
from unitax.report.pages import data_uri

_MOST_POINTS = 200  # of a line; longer logs are averaged down to this
_INK: Color = (29, 36, 48)
_LINES: list[Color] = [(31, 98, 184), (224, 118, 20), (38, 150, 80), (200, 40, 70), (150, 80, 190), (20, 165, 180)]


def draw_curves(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A title, picture and legend for each plot that has a line. A dataset has one colour in all of them."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    datasets = sorted({key.partition("/")[2] for key in keys if key.startswith(("loss/", "miou/"))})
    wishes = [_LINES[index : index + 1] for index in range(len(datasets))]
    colors = dict(zip(datasets, distinct_colors(wishes, [_INK]), strict=True))
    losses = {name: f"loss/{name}" for name in datasets if len(datasets) > 1}
    plots = {
        "Loss": {"": "loss"} | losses,
        "Validation mIoU": {name: f"miou/{name}" for name in datasets},
        "Learning rate": {"": "learning_rate"},
    }
    curves = []
    for title, logged in plots.items():
        lines = {name: np.array([(r["step"], r[key]) for r in records if key in r]) for name, key in logged.items()}
        if lines := {name: points for name, points in lines.items() if len(points) > 1}:
            legend = [(name or "all datasets", colors.get(name, _INK)) for name in lines]
            uri = _plot(list(lines.values()), [color for _, color in legend], 100 if "mIoU" in title else 1)
            curves.append({"title": title, "uri": uri, "legend": legend if any(lines) else []})
    return curves


def _plot(lines: list[np.ndarray], colors: list[Color], factor: float) -> str:
    from matplotlib.figure import Figure  # slow to import, and not needed while the plots are kept

    figure = Figure((4.6, 2.7), layout="constrained")
    axes = figure.subplots()
    for points, color in zip(lines, colors, strict=True):
        steps, values = np.transpose([part.mean(0) for part in np.array_split(points, min(_MOST_POINTS, len(points)))])
        marker = "." if len(steps) <= 20 else ""
        axes.plot(steps, values * factor, color="#" + bytes(color).hex(), linewidth=1.3, marker=marker)
    axes.set(xlabel="step", xlim=(0, None), ylim=(0, None))
    axes.locator_params("x", nbins=6, integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    content = BytesIO()
    figure.savefig(content, format="svg")
    return data_uri(content.getvalue(), "svg+xml")
