"""unitax relabel and audit-labels"""

from pathlib import Path
from typing import Annotated, get_args

from typer import Option, Typer

from unitax.cli import arguments as shared
from unitax.core.errors import UnitaxError, raise_all

_LISTED = 10  # frames that the audit prints

app = Typer()


@app.command()
def relabel(
    run: shared.RunFolder,
    to: Annotated[str, Option(metavar="NAME|CARD.yaml|universal", help="Whose classes to write.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")],
    datasets: Annotated[
        str | None, Option(metavar="LIST", help="Whose labels to upgrade; several each get a folder.")
    ] = None,
    images: Annotated[Path | None, Option(metavar="FOLDER|VIDEO", help="Frames without labels instead.")] = None,
    format: Annotated[str, Option(metavar="NAME", help="masks (a dataset to train on), coco or cvat.")] = "masks",
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Of the result: else as --to.")] = None,
    split: Annotated[str | None, Option(metavar="LIST", help="Only these splits of the dataset.")] = None,
    min_confidence: Annotated[float, Option(metavar="P", help="Leave pixels void that are less sure (0 to 1).")] = 0,
    fill_void: Annotated[bool, Option("--fill-void", help="Also label the pixels that were void.")] = False,
    every: Annotated[int, Option(metavar="N", min=1, help="With --images, only each Nth frame.")] = 1,
    like: Annotated[str | None, Option(metavar="DATASET", help="Read --images as this dataset's are read.")] = None,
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
    if datasets and (every > 1 or like):
        raise UnitaxError("--every and --like are for --images. A dataset's card says which frames it has.")
    if not 0 <= min_confidence <= 1:
        raise UnitaxError(f"--min-confidence is a probability from 0 to 1, such as 0.8, but got {min_confidence:g}.")
    options, segmenter = shared.options_from(flip, scales, window), shared.segmenter_from(run, device, taxonomy, model)
    import shlex

    from unitax.cli.output import Terminal, say, say_table
    from unitax.core.names import choose, split_commas
    from unitax.core.outputs import Outputs
    from unitax.data.writers.base import Format
    from unitax.data.writers.convert import labelled_frames
    from unitax.discovery.relabel import RelabelJob, Relabeller
    from unitax.discovery.review import FLOW_HEADER
    from unitax.discovery.targets import is_universal, targets_for
    from unitax.discovery.unlabelled import unlabelled
    from unitax.inference.inputs import ImageReader

    space, progress, outputs = segmenter.space, Terminal(), Outputs(out, "relabel", force)
    form = choose(format, {name: name for name in get_args(Format)}, "format")
    sources = space.open(datasets, data_root) if datasets else []
    several = len(sources) > 1
    names = [f"{source.name}_{name or Path(to).stem}" for source in sources] if several else [name]
    targets, meanings = targets_for(space, to, names)
    meanings_file = out / "meanings" / "taxonomy.yaml" if meanings and form != "cvat" else None
    outputs.claim([meanings_file] if meanings_file else [])

    work, faults = [], []
    if images:
        like = like or (None if is_universal(to) else to)
        reader = ImageReader(space, space.open([like])[0] if like else None)
        source, frames, fault = unlabelled(images, reader, outputs, every, progress)
        work.append((source, frames))
        faults += [fault] if fault else []
    for source in sources:
        frames = {part: source.labelled_frames(part, progress) for part in split_commas(split or "")}
        work.append((source, frames or labelled_frames(source, progress)))
    jobs = []
    for (source, frames), target in zip(work, targets, strict=True):
        relabeller = Relabeller(segmenter, source, target, min_confidence, fill_void, options)
        own = Outputs(out / source.name, "relabel", force) if several else outputs
        jobs.append(RelabelJob(relabeller, frames, own, form))

    for job in jobs:
        if several:
            say(job.relabeller.source.name)
        for line in job.relabeller.caveats():
            progress.notice(line)
        result = job.run(progress)
        faults += result.faults
        say_table(FLOW_HEADER, (flow.cells() for flow in result.flows), left=3)
        resumed = f", of which {result.resumed:,} were done before" if result.resumed else ""
        say(f"\nWrote {result.path}: {result.frames:,} frames{resumed}.")
        say(f"{result.page} and review.csv put the least certain frames first." + ("\n" if several else ""))
    if meanings_file:
        outputs.write(meanings_file, meanings)
        say(f"Train with --taxonomy {shlex.quote(str(meanings_file))}")
    raise_all(faults)


@app.command()
def audit_labels(
    run: shared.RunFolder,
    datasets: shared.SomeDatasets = None,
    split: Annotated[str, Option(metavar="LIST", help="The splits to check, such as train,val.")] = "train",
    out: Annotated[
        list[Path] | None, Option(metavar="FILE.html|.csv", help="A page of pictures, or a list. Repeat it for both.")
    ] = None,
    json: shared.Json = False,
    flip: shared.Flip = False,
    scales: shared.Scales = None,
    window: shared.Window = None,
    taxonomy: shared.ExtendedTaxonomy = None,
    data_root: shared.DataRoot = None,
    model: shared.Model = None,
    device: shared.Device = "auto",
    force: shared.Force = False,
) -> None:
    """Rank frames by how surely the model contradicts their masks. Changes no label."""
    from unitax.core.names import split_commas
    from unitax.core.outputs import claim_file

    for path in out or ():
        if path.suffix.lower() not in (".html", ".csv"):
            raise UnitaxError(f"Cannot tell the format of {path}. End its name with .html or .csv.")
    files = {path: claim_file(path, "audit-labels", force) for path in out or ()}
    options, segmenter = shared.options_from(flip, scales, window), shared.segmenter_from(run, device, taxonomy, model)
    from tempfile import TemporaryFile

    from unitax.cli.output import Terminal, say, say_json
    from unitax.discovery import suspects as job
    from unitax.discovery.suspects_page import summary, suspects_csv, suspects_page

    progress, splits = Terminal(), split_commas(split) or [split]
    work = [
        (dataset, {part: dataset.labelled_frames(part, progress) for part in splits})
        for dataset in segmenter.space.open(datasets, data_root)
    ]
    notes = [line for dataset, _ in work for line in job.caveats(segmenter, dataset, splits)]
    for line in notes:
        progress.notice(line)
    with TemporaryFile() as sketches:
        suspects = job.audit_labels(segmenter, work, options, progress, sketches if files else None)
        for path, outputs in files.items():
            is_page = path.suffix.lower() == ".html"
            outputs.write(path, suspects_page(suspects, notes) if is_page else suspects_csv(suspects))
    if json:
        say_json([suspect.to_data() for suspect in suspects])
        return
    for rank, suspect in enumerate(suspects[:_LISTED], 1):
        say(f"{rank}. {suspect.dataset.name} {suspect.frame.key} ({suspect.verdict.score:.1f}): {suspect.finding()}")
    say(f"\n{summary(suspects)} The model can be the one that is wrong.")
    say(f"Wrote {' and '.join(map(str, files))}." if files else "To see them, pass --out FILE.html.")
