"""Whether the model of the five datasets gives things their own names, where a label holds several classes.

python tools/accuracy/names.py --minutes 10
"""

import numpy as np
from experiment import FIVE, Experiment, arguments, percent

from unitax.data.cache import FrameStore

# For each dataset: a label, its right name and the rival.
NAMES = {
    "kitti": [("fence", "fence", "railing"), ("vegetation", "tree", "plant")],
    "camvid": [("fence", "fence", "railing"), ("tree", "tree", "plant")],
    "facades": [("fence", "fence", "railing"), ("vegetation", "tree", "plant"), ("background", "sky", "ego_vehicle")],
    "msrc": [("building", "building", "wall")],
    "corridors": [("railing", "railing", "fence"), ("tree", "plant", "flowerpot")],
}


def names_given(segmenter, name):
    """For each label, how often the right name beats its rival, and the commonest names of its val pixels."""
    (dataset,) = segmenter.space.open([FIVE[name]])
    store, classes = FrameStore(dataset), segmenter.classes
    counts = np.zeros((len(NAMES[name]), len(classes)))
    for frame in dataset.labelled_frames("val"):
        image, rows = store.read(frame)
        mask = segmenter.predict(image).mask
        for count, (label, _, _) in zip(counts, NAMES[name], strict=True):
            count += np.bincount(mask[rows == dataset.card.names.index(label)], minlength=len(classes))
    for count, (label, right, rival) in zip(counts, NAMES[name], strict=True):
        won, lost = count[[classes.index(right), classes.index(rival)]]
        commonest = ", ".join(f"{classes[c]} {count[c] / count.sum():.0%}" for c in np.argsort(-count)[:3])
        share = percent(won / (won + lost)) if won + lost else None
        yield label, {"names": f"{right}, not {rival}", "right": share, "commonest": commonest}


def main():
    experiment = Experiment("names", arguments(__doc__, minutes=10).parse_args())
    segmenter = experiment.train_on_five()
    for name in NAMES:
        for label, figures in names_given(segmenter, name):
            experiment.record(f"{name}/{label}", **figures)
    experiment.print_table()


if __name__ == "__main__":
    main()
