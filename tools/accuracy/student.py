"""From the accurate model to a real-time one: 'fast' on a teacher's universal labels, against 'fast' alone.

python tools/accuracy/student.py --minutes 10
"""

import subprocess
import sys
from functools import partial

from experiment import FIVE, Experiment, arguments, frame_milliseconds, mious, with_mean

import unitax


def main():
    options = arguments(__doc__, minutes=10).parse_args()
    experiment = Experiment("student", options)
    teacher, alone = experiment.train_on_five(), experiment.train_on_five(recipe="fast")
    out = options.runs / f"student-{experiment.length}"
    relabel = ["relabel", teacher.run.folder, "--datasets", ",".join(FIVE.values()), "--split", "train"]
    subprocess.run([sys.executable, "-m", "unitax", *relabel, "--to", "universal", "--out", out / "labels"], check=True)
    cards = [out / "labels" / name / f"{name}_universal.yaml" for name in FIVE]
    student = partial(
        unitax.train, cards, recipe="fast", steps=alone.step, taxonomy=out / "labels/meanings/taxonomy.yaml"
    )
    models = {
        "teacher": teacher,
        "fast alone": alone,
        "student": student(out=out / "run"),
        "student, no rare crops": student(out=out / "no-rare-crops", rare_crops=0),
    }
    for row, model in models.items():
        experiment.record(row, steps=model.step, **with_mean(mious(model, FIVE)), frame_ms=frame_milliseconds(model))
    experiment.print_table()


if __name__ == "__main__":
    main()
