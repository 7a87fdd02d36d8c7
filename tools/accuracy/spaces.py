"""Universal against merge against concat: on the five datasets, and on CamVid when it is left out of training.

python tools/accuracy/spaces.py --minutes 10
"""

from experiment import FIVE, Experiment, arguments, mious, with_mean

from unitax.taxonomy.compiler import LABEL_SPACES

LEFT_OUT = "camvid"


def main():
    experiment = Experiment("spaces", arguments(__doc__, minutes=10).parse_args())
    for space in LABEL_SPACES:
        model = experiment.train_on_five(label_space=space)
        without = experiment.train_on_five([name for name in FIVE if name != LEFT_OUT], label_space=space)
        unseen = {f"{LEFT_OUT}, left out": mious(without, [LEFT_OUT])[LEFT_OUT]}
        experiment.record(space, steps=model.step, **with_mean(mious(model, FIVE)), **unseen)
        if space != "universal":
            experiment.record(f"{space}, own logits", steps=model.step, **with_mean(mious(model, FIVE, logits="own")))
    experiment.print_table()


if __name__ == "__main__":
    main()
