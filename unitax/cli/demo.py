"""unitax demo"""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

app = Typer()


@app.command()
def demo(out: Annotated[Path, Option(metavar="DIR", help="For the data and the run.")] = Path("runs/demo")) -> None:
    """See the method work on three drawn datasets.

    Their labels disagree, and nothing is downloaded.
    """
    from unitax.cli.output import Terminal, say, say_table
    from unitax.core.names import percent
    from unitax.demo.datasets import FINE, TRAINING, demo_job, write_demo

    progress = Terminal()
    say("The scenes are drawn by a program: this shows the method, not its accuracy on photographs.\n")
    write_demo(out, progress)
    job = demo_job(out, out / "run", progress=progress)
    shown = ("car", "van", "pickup", "truck", "marking")
    called = {
        name: {u: label for label, held in job.taxonomy.datasets[name].items() for u in held} for name in TRAINING
    }
    say_table(
        ["what is drawn", *(f"'{name}' calls it" for name in TRAINING)],
        ([u, *(called[n][u] for n in TRAINING)] for u in shown),
        left=4,
    )
    say(f"\nThe compiler makes {len(job.taxonomy.classes)} universal classes: {', '.join(job.taxonomy.names)}.\n")

    from unitax.cli.arguments import segmenter_from
    from unitax.cli.evaluate import say_scores
    from unitax.evaluation.model import evaluate_all
    from unitax.report.run_page import write_report
    from unitax.runs.scores import latest_scores
    from unitax.training.launch import train

    run = train(job, progress=progress)
    segmenter, fine = segmenter_from(run.folder, "auto"), run.datasets([str(out / f"{FINE}.yaml")])
    (score,) = evaluate_all(segmenter, fine, progress=progress)
    write_report(segmenter, [*job.datasets, *fine], progress)
    say_scores(latest_scores(run.folder))
    say()
    say_table([f"class in '{FINE}'", "IoU"], ([name, percent(iou)] for name, iou in score.figures["iou"].items()))
    pickup = percent(score.figures["iou"]["pickup"])
    say(f"\nNo training set has a pickup class, and the model finds pickups with IoU {pickup}.")
    say(f"See it in {run.report}")
