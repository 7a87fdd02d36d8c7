"""Whether a camera with more pixels gets as good an answer: CamVid's val frames at four times their size.

python tools/accuracy/sharper.py --minutes 4
"""

import cv2
from experiment import Experiment, arguments, mious

FACTOR = 4


def write_enlarged(camvid, root):
    for frame in camvid.labelled_frames("val"):
        for folder, path, method in (
            ("val", frame.image, cv2.INTER_CUBIC),
            ("valannot", frame.mask, cv2.INTER_NEAREST),
        ):
            enlarged = cv2.resize(cv2.imread(path, cv2.IMREAD_UNCHANGED), None, None, FACTOR, FACTOR, method)
            (root / "camvid" / folder).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(root / "camvid" / folder / f"{frame.key}.png", enlarged)


def main():
    options = arguments(__doc__, minutes=4).parse_args()
    experiment = Experiment("sharper", options)
    segmenter = experiment.train_on_five(["kitti", "camvid"])
    write_enlarged(segmenter.space.open("camvid")[0], options.runs / "enlarged")
    experiment.record("as they are", **mious(segmenter, ["camvid"]))
    experiment.record(f"{FACTOR} times their size", **mious(segmenter, ["camvid"], data_root=options.runs / "enlarged"))
    experiment.print_table()


if __name__ == "__main__":
    main()
