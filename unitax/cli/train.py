"""unitax train"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from unitax.cli.arguments import DataRoot, SomeDatasets
from unitax.core.errors import UnitaxError

if TYPE_CHECKING:
    from unitax.core.progress import Progress
    from unitax.training.job import Job

app = Typer()


@app.command()
def train(
    datasets: SomeDatasets = None,
    data_root: DataRoot = None,
    taxonomy: Annotated[str | None, Option(metavar="FILE", help="The classes' meanings; by default 'all'.")] = None,
    recipe: Annotated[str | None, Option(metavar="NAME|FILE", help="default, swiftnet, rvc2020, fcn-kitti.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="swiftnet_pyramid, fcn32s or fcn16s.")] = None,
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
) -> None:
    """Train one model on several datasets, and score it."""
    from unitax.cli.output import Terminal
    from unitax.core.names import split_commas
    from unitax.training.job import new_job, resumed_job
    from unitax.training.recipes import default_recipe, parse_settings

    flags: dict[str, Any] = {
        "datasets": None if datasets is None else split_commas(datasets),
        "taxonomy": taxonomy,
        "model.name": model,
        "model.backbone": backbone,
        "model.weights": weights,
        "label_space": label_space,
        "steps": steps,
        "minutes": minutes,
        "batch_size": batch_size,
        "crop": crop,
        "seed": seed,
        "init": init,
    }
    changes = {key: value for key, value in flags.items() if value is not None} | parse_settings(settings or [])
    progress = Terminal()
    if resume and (recipe or out):
        raise UnitaxError("A resumed run keeps its recipe and its folder. Leave out --recipe and --out.")
    if resume:
        job = resumed_job(resume, changes, data_root, progress)
    else:
        job = new_job(recipe or default_recipe(changes), changes, out, data_root, progress)
    (show_plan if dry_run else run_job)(job, devices, progress)


def run_job(job: "Job", devices: int, progress: "Progress") -> None:
    import os

    from unitax.cli.evaluate import say_scores
    from unitax.cli.output import say
    from unitax.runs.scores import latest_scores
    from unitax.training.launch import train, under_torchrun

    run = train(job, devices, progress)
    if not under_torchrun() or os.environ["RANK"] == "0":
        say_scores([score for score in latest_scores(run.folder) if score.split == "val"])
        say(f"\nThe run is in {run.folder}. Its report is {run.report}.")


def show_plan(job: "Job", devices: int, progress: "Progress") -> None:
    from datetime import timedelta

    from unitax.cli.output import say, say_table
    from unitax.core.names import percent
    from unitax.training.dry_run import try_stages

    trials = try_stages(job, devices, progress)
    model = job.config.model
    say(f"{model.name} on {model.backbone} with {len(job.taxonomy.classes)} classes ({job.config.label_space})\n")
    say_table(
        ["dataset", "training images", "val images", "% of samples"],
        (
            [name, len(job.train[name]), len(job.val.get(name, ())), percent(share)]
            for name, share in job.shares().items()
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
    say(f"Nothing was written to {job.folder}. Any downloaded weights are now cached.")
