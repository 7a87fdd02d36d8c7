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
    from unitax.demo.datasets import FINE, TRAINING, demo_plan, write_demo

    progress = Terminal()
    say("The scenes are drawn by a program: this shows the method, not its accuracy on photographs.\n")
    write_demo(out, progress)
    plan = demo_plan(out, out / "run", progress=progress)
    taxonomy = plan.space.taxonomy
    shown = ("car", "van", "pickup", "truck", "marking")
    called = {name: {u: label for label, held in taxonomy.datasets[name].items() for u in held} for name in TRAINING}
    say_table(
        ["what is drawn", *(f"'{name}' calls it" for name in TRAINING)],
        ([u, *(called[n][u] for n in TRAINING)] for u in shown),
        left=4,
    )
    say(f"\nThe compiler makes {len(taxonomy.classes)} universal classes: {', '.join(taxonomy.names)}.\n")

    from unitax.cli.evaluate import say_scores, score_and_store
    from unitax.inference.options import PLAIN
    from unitax.runs.run import Run
    from unitax.runs.scores import latest_scores
    from unitax.training.launch import train

    segmenter, run = train(plan, progress=progress), Run(plan.folder)
    (score,) = score_and_store(segmenter, run.datasets([str(out / f"{FINE}.yaml")]), "val", PLAIN, progress)
    say_scores(latest_scores(run.folder))
    say()
    say_table([f"class in '{FINE}'", "IoU"], ([name, percent(iou)] for name, iou in score.figures["iou"].items()))
    pickup = percent(score.figures["iou"]["pickup"])
    say(f"\nNo training set has a pickup class, and the model finds pickups with IoU {pickup}.")
    say(f"See it in {run.report}")
