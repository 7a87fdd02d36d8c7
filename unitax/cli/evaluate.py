"""unitax evaluate"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from unitax.cli import arguments as shared
from unitax.core.errors import UnitaxError

if TYPE_CHECKING:
    from unitax.core.progress import Progress
    from unitax.data.dataset import Dataset
    from unitax.inference.options import Options
    from unitax.inference.segmenter import Segmenter
    from unitax.runs.scores import Score

app = Typer()


@app.command()
def evaluate(
    run: Annotated[Path | None, Argument(metavar="[RUN]", help="A folder that 'train' wrote.")] = None,
    predictions: Annotated[Path | None, Option(metavar="DIR", help="Score these masks, in official ids.")] = None,
    datasets: shared.SomeDatasets = None,
    data_root: shared.DataRoot = None,
    split: shared.Split = "val",
    taxonomy: shared.ExtendedTaxonomy = None,
    flip: shared.Flip = False,
    scales: shared.Scales = None,
    window: shared.Window = None,
    logits: Annotated[
        str, Option(metavar="concept|own", help="For baselines: all logits, or the dataset's.")
    ] = "concept",
    model: shared.Model = None,
    device: shared.Device = "auto",
    json: shared.Json = False,
) -> None:
    """Score a run or any masks, as the benchmarks do."""
    from unitax.cli.output import Terminal, say, say_json, say_table
    from unitax.core.names import percent
    from unitax.data.dataset import open_datasets

    progress, options = Terminal(), shared.options_from(flip, scales, window, logits=logits)
    if predictions and not run:
        from unitax.evaluation.predictions import evaluate_predictions

        if options.changes() or taxonomy:
            raise UnitaxError("Finished masks are scored as they are. Leave out the options that steer a model.")
        dataset = shared.only_one(open_datasets(datasets or "", data_root), "--predictions")
        scores = [evaluate_predictions(predictions, dataset, split, progress)]
    elif run and not predictions:
        segmenter = shared.segmenter_from(run, device, taxonomy, model)
        chosen = segmenter.space.open(datasets, data_root)
        scores = score_and_store(segmenter, chosen, split, options, progress, skip_absent=not datasets)
    else:
        raise UnitaxError("Give either a run, or --predictions DIR with --datasets NAME.")
    if json:
        say_json({score.dataset: score.summary() for score in scores})
        return
    for score in scores:
        weighted = score.figures.get("iiou", {})
        rows = [[name, percent(iou)] for name, iou in score.figures["iou"].items()]
        rows = [[*row, percent(weighted[row[0]])] if row[0] in weighted else row for row in rows]
        say_table([score.dataset, "IoU", *["iIoU"] * bool(weighted)], rows)
        say()
    say_scores(scores)


def score_and_store(
    segmenter: "Segmenter",
    datasets: Sequence["Dataset"],
    split: str,
    options: "Options",
    progress: "Progress",
    skip_absent: bool = False,
) -> list["Score"]:
    """Score a run, keep the scores in it, and bring its report up to date."""
    from unitax.evaluation.model import evaluate_all, store
    from unitax.report.run_page import write_report

    assert segmenter.run
    scores, scored = [], []
    for result in evaluate_all(segmenter, datasets, split, options, progress, skip_absent):
        store(segmenter.run, result, progress)
        scores.append(result.score)
        scored.append(result.dataset)
    write_report(segmenter, scored, progress)
    return scores


def say_scores(scores: Sequence["Score"]) -> None:
    from unitax.cli.output import say, say_table
    from unitax.report.summary import remarks, score_table

    if scores:
        say_table(*score_table(scores))
    for remark in remarks(scores):
        say(remark)
