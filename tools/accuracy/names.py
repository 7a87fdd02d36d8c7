"""Whether the model of the five datasets gives fences, trees, railings and plants their own names.

python tools/accuracy/names.py --minutes 10
"""

import numpy as np
from experiment import FIVE, Experiment, arguments, percent

from unitax.data.cache import FrameStore

# For each dataset: a label, its right name and the rival.
NAMES = {
    "kitti": [("fence", "fence", "railing"), ("vegetation", "tree", "plant")],
    "camvid": [("fence", "fence", "railing"), ("tree", "tree", "plant")],
    "facades": [("fence", "fence", "railing"), ("vegetation", "tree", "plant")],
    "corridors": [("railing", "railing", "fence"), ("tree", "plant", "flowerpot")],
}


def right_shares(segmenter, name):
    """Of the val pixels with each label that get the right name or its rival, the percentage with the right one."""
    (dataset,) = segmenter.space.open([FIVE[name]])
    store, classes = FrameStore(dataset), segmenter.classes
    counts = np.zeros((len(NAMES[name]), len(classes)))
    for frame in dataset.labelled_frames("val"):
        image, rows = store.read(frame)
        mask = segmenter.predict(image).mask
        for count, (label, _, _) in zip(counts, NAMES[name], strict=True):
            count += np.bincount(mask[rows == dataset.card.names.index(label)], minlength=len(classes))
    shares = {}
    for count, (_, right, rival) in zip(counts, NAMES[name], strict=True):
        won, lost = count[[classes.index(right), classes.index(rival)]]
        shares[f"{right}, not {rival}"] = percent(won / (won + lost)) if won + lost else None
    return shares


def main():
    experiment = Experiment("names", arguments(__doc__, minutes=10).parse_args())
    segmenter = experiment.train_on_five()
    for name in NAMES:
        experiment.record(name, **right_shares(segmenter, name))
    experiment.print_table()


if __name__ == "__main__":
    main()
