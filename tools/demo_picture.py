"""The README's picture, from a finished `unitax demo`.

python tools/demo_picture.py runs/demo docs/demo.png
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import unitax
from unitax.data.colors import paint
from unitax.demo.datasets import FINE, TRAINING, meanings
from unitax.demo.scenes import THINGS, draw_scene


def main(demo, out):
    segmenter, names = unitax.load(demo / "run"), list(THINGS)
    scenes = (draw_scene(np.random.default_rng(seed)) for seed in range(10_000, 20_000))
    chosen = (scene for scene in scenes if len(np.unique(scene[1])) == len(THINGS))
    figure = Figure((11, 3.3), dpi=110, layout="constrained")
    for row, axes in enumerate(figure.subplots(2, 5)):
        image, things = next(chosen)
        pictures = {"a drawn test scene": image}
        for dataset in TRAINING:
            label = {thing: name for name, held in meanings(dataset).items() for thing in held}
            pictures[f"'{dataset}': a pickup is a {label['pickup']}"] = paint(things, [THINGS[label[n]] for n in names])
        prediction = segmenter.predict(image, labels=str(demo / f"{FINE}.yaml"))
        pictures["the model finds the pickup"] = paint(prediction.rows, prediction.labels.colors)
        for axis, (title, picture) in zip(axes, pictures.items(), strict=True):
            axis.imshow(picture, interpolation="nearest")
            axis.set_title("" if row else title, fontsize=10)
            axis.set_axis_off()
    patches = [Patch(facecolor=np.array(color) / 255, edgecolor="black", label=name) for name, color in THINGS.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=len(THINGS), frameon=False, fontsize=9)
    figure.savefig(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
