"""The default recipe against 'fast' in equal time, and what a KITTI frame costs with each.

python tools/accuracy/recipes.py --minutes 4 --scale 1.4
python tools/accuracy/recipes.py --minutes 10 --five
"""

from experiment import FIVE, Experiment, arguments, frame_milliseconds, mious, with_mean


def main():
    parser = arguments(__doc__, minutes=4)
    parser.add_argument("--five", action="store_true", help="train on the five datasets, not on KITTI and CamVid")
    parser.add_argument("--recipes", nargs="+", default=["default", "fast"])
    parser.add_argument("--scale", type=float, help="also score with the frames enlarged by this factor")
    options = parser.parse_args()
    names = list(FIVE) if options.five else ["kitti", "camvid"]
    experiment = Experiment("recipes-five" if options.five else "recipes", options)
    for recipe in options.recipes:
        segmenter = experiment.train_on_five(names, recipe=recipe)
        ways = {recipe: None}
        if options.scale:
            ways[f"{recipe}, --scales {options.scale:g}"] = [options.scale]
        for row, scales in ways.items():
            scores = with_mean(mious(segmenter, names, scales=scales))
            experiment.record(row, steps=segmenter.step, **scores, frame_ms=frame_milliseconds(segmenter, scales))
    experiment.print_table()


if __name__ == "__main__":
    main()
