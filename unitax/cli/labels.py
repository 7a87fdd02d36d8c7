"""unitax relabel and audit-labels"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from unitax.cli import arguments as shared
from unitax.core.errors import UnitaxError

app = Typer()


class Format(StrEnum):
    masks = "masks"
    coco = "coco"
    cvat = "cvat"


@app.command()
def relabel(
    run: shared.RunFolder,
    to: Annotated[str, Option(metavar="NAME|CARD.yaml|universal", help="Whose classes to write.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    datasets: Annotated[str | None, Option(metavar="OLD.yaml", help="The dataset whose labels to upgrade.")] = None,
    images: Annotated[Path | None, Option(metavar="FOLDER|VIDEO", help="Frames without labels instead.")] = None,
    format: Annotated[Format, Option(help="A dataset of masks, COCO JSON, or a zip for CVAT.")] = Format.masks,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Of the result: else as --to.")] = None,
    split: Annotated[str | None, Option(metavar="LIST", help="Only these splits of the dataset.")] = None,
    min_confidence: Annotated[float, Option(metavar="P", help="Leave pixels void that are less sure (0 to 1).")] = 0,
    fill_void: Annotated[bool, Option("--fill-void", help="Also label the pixels that were void.")] = False,
    flip: shared.Flip = False,
    scales: shared.Scales = None,
    window: shared.Window = None,
    taxonomy: shared.ExtendedTaxonomy = None,
    data_root: shared.DataRoot = None,
    model: shared.Model = None,
    device: shared.Device = "auto",
    force: shared.Force = False,
) -> None:
    """Write a dataset again in other classes, or label new images.

    No pixel leaves its old label: the model only chooses among the classes that fit it. Run the same command again to
    resume.
    """
    if bool(datasets) == bool(images):
        raise UnitaxError("Pass either --datasets OLD.yaml, or --images with a folder or a video.")
    if images and split:
        raise UnitaxError("--split chooses among a dataset's splits. Leave it out with --images.")
    if not 0 <= min_confidence <= 1:
        raise UnitaxError(f"--min-confidence is a probability from 0 to 1, such as 0.8, but got {min_confidence:g}.")
    options, segmenter = shared.options_from(flip, scales, window), shared.segmenter_from(run, device, taxonomy, model)
    import shlex

    from unitax.cli.output import Terminal, say, say_table
    from unitax.core.names import split_commas
    from unitax.core.outputs import Outputs
    from unitax.data.writers.convert import labelled_frames
    from unitax.discovery import relabel as job
    from unitax.discovery.review import FLOW_HEADER
    from unitax.discovery.targets import target_for
    from unitax.discovery.unlabelled import unlabelled

    progress, outputs, target = Terminal(), Outputs(out, "relabel", force), target_for(segmenter.space, to, name)
    if images:
        source, frames = unlabelled(images, target, outputs, progress)
    else:
        source = shared.only_one(segmenter.space.open(datasets, data_root), "relabel")
        frames = {part: source.labelled_frames(part, progress) for part in split_commas(split or "")}
        frames = frames or labelled_frames(source, progress)
    relabeller = job.Relabeller(segmenter, source, target, min_confidence, fill_void, options)
    for line in relabeller.caveats():
        progress.notice(line)
    result = job.relabel(relabeller, frames, outputs, format.value, progress)

    say_table(FLOW_HEADER, (flow.cells() for flow in result.flows), left=3)
    resumed = f", of which {result.resumed:,} were done before" if result.resumed else ""
    say(f"\nWrote {result.path}: {result.frames:,} frames{resumed}.")
    say(f"{result.page} and review.csv beside it put the least certain frames first.")
    if result.meanings:
        say(f"Train on it with --taxonomy {shlex.quote(str(result.meanings))}.")
