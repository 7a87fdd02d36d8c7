"""unitax train"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from unitax.cli.arguments import DataRoot, SomeDatasets
from unitax.core.memory import keep_freed_memory

if TYPE_CHECKING:
    from unitax.core.progress import Progress
    from unitax.training.plan import Plan

app = Typer()


@app.command()
def train(
    datasets: SomeDatasets = None,
    data_root: DataRoot = None,
    taxonomy: Annotated[str | None, Option(metavar="FILE", help="The classes' meanings; by default 'all'.")] = None,
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help="default, fast, swiftnet, rvc2020.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Ours, smp:NAME, hf:REPO or module:function.")] = None,
    backbone: Annotated[str | None, Option(metavar="NAME", help="A timm name, such as resnet18.tv_in1k.")] = None,
    weights: Annotated[str | None, Option(metavar="FILE|none", help="In place of ImageNet's from the hub.")] = None,
    label_space: Annotated[str | None, Option(metavar="NAME", help="universal; or a baseline: merge, concat.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="How long to train.")] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="The same in minutes; scoring is extra.")] = None,
    batch_size: Annotated[int | None, Option(metavar="N", help="Over all devices.")] = None,
    crop: Annotated[int | None, Option(metavar="N", help="The side of the square crops.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Decides the first weights and every sample.")] = None,
    devices: Annotated[int, Option(metavar="N", min=1, help="GPUs, or CPU processes, on this machine.")] = 1,
    settings: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change any recipe key.")] = None,
    out: Annotated[Path | None, Option(metavar="RUN", help="The run folder; by default a new one in ./runs.")] = None,
    init: Annotated[str | None, Option(metavar="RUN", help="Fine-tune from this run's weights.")] = None,
    resume: Annotated[Path | None, Option(metavar="RUN", help="Go on with this run.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Try each stage and print the plan.")] = False,
    log: Annotated[list[str] | None, Option(metavar="mlflow|wandb", help="Also send the metrics there.")] = None,
    force: Annotated[bool, Option("--force", help="Replace another run in --out; or resume on changed files.")] = False,
) -> None:
    """Train one model on several datasets, and score it."""
    from unitax.api import plan_training
    from unitax.cli.output import Terminal
    from unitax.training.recipes import parse_settings

    flags: dict[str, Any] = {
        "taxonomy": taxonomy,
        "model": model,
        "backbone": backbone,
        "weights": weights,
        "label_space": label_space,
        "steps": steps,
        "minutes": minutes,
        "batch_size": batch_size,
        "crop": crop,
        "seed": seed,
        "init": init,
        "log": log or None,
    }
    changes = {key: value for key, value in flags.items() if value is not None} | parse_settings(settings or [])
    progress = Terminal()
    keep_freed_memory(training=True)
    plan = plan_training(datasets, out, recipe, resume, data_root, force, None, progress, changes)
    (show_plan if dry_run else run_plan)(plan, devices, progress)


def run_plan(plan: "Plan", devices: int, progress: "Progress") -> None:
    from unitax.cli.evaluate import say_scores
    from unitax.cli.output import say
    from unitax.evaluation.model import content_of
    from unitax.runs.run import Run
    from unitax.runs.scores import latest_scores
    from unitax.training.launch import is_leader, train

    train(plan, devices, progress)
    if is_leader():
        current = {content_of(d, plan.val[d.name]) for d in plan.space.datasets if d.name in plan.val}
        say_scores([score for score in latest_scores(plan.folder) if score.split == "val" and score.content in current])
        say(f"\nThe run is in {plan.folder}. Its report is {Run(plan.folder).report}.")


def show_plan(plan: "Plan", devices: int, progress: "Progress") -> None:
    from datetime import timedelta

    from unitax.cli.output import say, say_table
    from unitax.core.names import percent
    from unitax.training.dry_run import try_stages

    trials = try_stages(plan, devices, progress)
    model = plan.config.model
    network = f"{model.name} on {model.backbone}" if model.backbone else model.name
    say(f"{network} with {len(plan.space.classes)} classes ({plan.config.label_space})\n")
    say_table(
        ["dataset", "training images", "val images", "% of samples"],
        (
            [name, len(plan.train[name]), len(plan.val.get(name, ())), percent(share)]
            for name, share in plan.weights().items()
        ),
    )
    say()
    times = [timedelta(seconds=round(trial.steps * trial.seconds_per_step)) for trial in trials]
    say_table(
        ["stage", "steps", "crop", "batch", "passes per device", "peak memory", "s per step", "time"],
        (
            [
                i,
                t.steps,
                t.stage.crop,
                t.stage.batch_size,
                t.accumulation,
                f"{t.peak_bytes / 1e9:.1f} GB",
                f"{t.seconds_per_step:.2f}",
                times[i],
            ]
            for i, t in enumerate(trials)
        ),
    )
    say(f"\nExpected time on {devices} x this device: {sum(times, timedelta())}, without scoring and communication.")
    say(f"Nothing was written to {plan.folder}. Any downloaded weights are now cached.")
