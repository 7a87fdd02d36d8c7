"""The default recipe against 'fast' in equal time, and what a KITTI frame costs with each.

python tools/accuracy/recipes.py --minutes 4
python tools/accuracy/recipes.py --minutes 10 --five
"""

import timeit

import numpy as np
from experiment import FIVE, Experiment, arguments, mious, with_mean


def frame_milliseconds(segmenter):
    frame = segmenter.space.open("kitti")[0].labelled_frames("val")[0]
    times = timeit.repeat(lambda: segmenter.predict(frame.image, labels="kitti"), number=1, repeat=6)
    return round(1000 * np.median(times[1:]))


def main():
    parser = arguments(__doc__, minutes=4)
    parser.add_argument("--five", action="store_true", help="train on the five datasets, not on KITTI and CamVid")
    options = parser.parse_args()
    names = list(FIVE) if options.five else ["kitti", "camvid"]
    experiment = Experiment("recipes-five" if options.five else "recipes", options)
    for recipe in ("default", "fast"):
        segmenter = experiment.train_on_five(names, recipe=recipe)
        scores = with_mean(mious(segmenter, names))
        experiment.record(recipe, steps=segmenter.step, **scores, frame_ms=frame_milliseconds(segmenter))
    experiment.print_table()


if __name__ == "__main__":
    main()
