"""One model for the five datasets, against five single ones with a fifth of the time each.

python tools/accuracy/joint.py --minutes 10
"""

from experiment import FIVE, STREETS, Experiment, arguments, mious, with_mean


def main():
    experiment = Experiment("joint", arguments(__doc__, minutes=10).parse_args())
    joint = experiment.train_on_five()
    experiment.record("joint", steps=joint.step, **with_mean(mious(joint, FIVE)))
    own = {}
    for name in FIVE:
        single = experiment.train_on_five([name], share=1 / len(FIVE))
        scores = mious(single, STREETS if name in STREETS else [name])
        experiment.record(f"{name} alone", steps=single.step, **scores)
        own[name] = scores[name]
    experiment.record("each alone", **with_mean(own))
    experiment.print_table()


if __name__ == "__main__":
    main()
