"""unitax predict, pack, submission and export"""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from unitax.cli import arguments as shared
from unitax.core.errors import UnitaxError, raise_all

app = Typer()

Like = Annotated[
    str | None, Option(metavar="DATASET", help="Read and reduce images as this dataset's. By default as --labels.")
]


@app.command()
def predict(
    run: shared.RunFolder,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Images, videos, or folders of them.")],
    out: Annotated[Path, Option(metavar="DIR", help="DIR/<stem>.png will hold the ids.")],
    labels: shared.Labels = None,
    open: shared.Open = False,
    format: Annotated[Literal["masks", "coco"], Option(help="A PNG for each image, or one COCO file.")] = "masks",
    pictures: Annotated[bool, Option(help="Also write overlays and OOD maps.")] = True,
    confidence: Annotated[bool, Option("--confidence", help="Also write the best class's probability.")] = False,
    areas: Annotated[Path | None, Option(metavar="FILE.csv", help="Pixels and share by image and class.")] = None,
    every: Annotated[int, Option(metavar="N", min=1, help="Take every Nth frame of a video.")] = 1,
    flip: shared.Flip = False,
    scales: shared.Scales = None,
    window: shared.Window = None,
    like: Like = None,
    precision: Annotated[
        Literal["auto", "float32", "bfloat16", "float16"], Option(help="Half precision is checked against float32.")
    ] = "auto",
    taxonomy: shared.ExtendedTaxonomy = None,
    model: shared.Model = None,
    device: shared.Device = "auto",
    force: shared.Force = False,
) -> None:
    """Segment images and videos into masks, overlays and OOD maps."""
    from unitax.cli.output import Terminal, say

    progress = Terminal()
    options = shared.options_from(flip, scales, window)
    segmenter = shared.segmenter_from(run, device, taxonomy, model)
    from unitax.inference.batch import COCO, INDEX, predict_files
    from unitax.inference.results import Wanted

    predictor, wanted = segmenter.predictor(labels, options, open, like), Wanted(format, pictures, confidence, areas)
    count, faults = predict_files(predictor, inputs, out, wanted, every, precision, force, progress)
    if format == "coco":
        say(f"Wrote the shapes of {count} image{'s' * (count != 1)} to {out / COCO}.")
    else:
        say(f"Wrote {count} mask{'s' * (count != 1)} to {out}. The ids are listed in {INDEX} there.")
    raise_all(faults, most=len(faults))


@app.command()
def pack(
    run: shared.RunFolder,
    out: Annotated[Path, Option(metavar="FILE.zip", help="The file to write.")],
    force: shared.Force = False,
) -> None:
    """Write a run as one file to share. Every command that reads a run takes it."""
    from unitax.cli.output import say
    from unitax.runs.pack import write_pack
    from unitax.runs.run import Run

    opened = Run(run)
    write_pack(opened, out, force)
    say(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB): the weights, classes, scores and a model card.")
    _say_licences(opened.seen)


@app.command()
def submission(
    run: shared.RunFolder,
    datasets: shared.Datasets,
    out: Annotated[Path, Option(metavar="FILE.zip", help="The zip to write.")],
    data_root: shared.DataRoot = None,
    split: shared.Split = "benchmark",
    open: shared.Open = False,
    partial: Annotated[bool, Option("--partial", help="Accept another number of images than the server's.")] = False,
    flip: shared.Flip = False,
    scales: shared.Scales = None,
    window: shared.Window = None,
    taxonomy: shared.ExtendedTaxonomy = None,
    model: shared.Model = None,
    device: shared.Device = "auto",
    force: shared.Force = False,
) -> None:
    """Write the zip that a benchmark's server expects."""
    options, segmenter = shared.options_from(flip, scales, window), shared.segmenter_from(run, device, taxonomy, model)
    from unitax.cli.output import Terminal, say
    from unitax.evaluation.submission import write_submission

    dataset = shared.only_one(segmenter.space.open(datasets, data_root), "A submission")
    count = write_submission(segmenter, dataset, out, split, options, open, partial, Terminal(), force)
    say(f"Wrote {out}: {count} masks, {out.stat().st_size / 1e6:.1f} MB. Names, count, sizes and ids are checked.")


@app.command()
def export(
    run: shared.RunFolder,
    out: Annotated[Path, Option(metavar="FILE.onnx", help="The file to write.")],
    labels: shared.Labels = None,
    size: Annotated[str | None, Option(metavar="WxH", help="Fix the image size, such as 1242x375.")] = None,
    confidence: Annotated[bool, Option("--confidence", help="Add the best class's probability as an output.")] = False,
    ood: Annotated[bool, Option("--ood", help="Add the out-of-distribution flag as an output.")] = False,
    open: shared.Open = False,
    like: Like = None,
    full_size: Annotated[bool, Option("--full-size", help="Do not reduce large images to the working size.")] = False,
    taxonomy: shared.ExtendedTaxonomy = None,
    model: shared.Model = None,
    force: shared.Force = False,
) -> None:
    """Write the model as one ONNX file.

    It takes uint8 RGB [N, H, W, 3] and gives ids [N, H, W].
    """
    import re

    from unitax.cli.output import Terminal, say
    from unitax.core.outputs import claim_file

    sides = re.fullmatch(r"([1-9]\d*)\s*[xX,]\s*([1-9]\d*)", (size or "1x1").strip())
    if not sides:
        raise UnitaxError(f"--size takes WIDTHxHEIGHT, such as 1242x375, but got '{size}'.")
    fixed = (int(sides[2]), int(sides[1])) if size else None
    claim_file(out, "export", force)
    Terminal()
    options = shared.options_from(False, "1" if full_size else None, None)
    predictor = shared.segmenter_from(run, "cpu", taxonomy, model).predictor(labels, options, open, like)
    from unitax.inference.export import export_onnx

    result = export_onnx(predictor, out, fixed, confidence, ood, force)
    height, width = fixed or (1024, 2048)
    say(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB): from {result.input} to {', '.join(result.outputs)}.")
    if side := predictor.working_size:
        say(f"It reduces large images to a shorter side of {side} pixels, as predict does. --full-size turns that off.")
    say(f"onnxruntime and PyTorch agree on {100 * result.agreement:.3f}% of the pixels of the test pictures.")
    gigabytes = result.bytes_per_pixel * height * width / 1e9
    say(f"Decoding at full size needs about {gigabytes:.2f} GB per {width}x{height} image.")
    _say_licences(predictor.segmenter.provenance.seen)


def _say_licences(seen: dict[str, dict[str, Any]]) -> None:
    from unitax.cli.output import say

    say("The model was trained on this data. Most public datasets forbid commercial use; read their terms.")
    for name, facts in seen.items():
        page = f" ({facts['homepage']})" if facts["homepage"] not in ("none", "unknown") else ""
        say(f"  {name}: licence {facts['licence']}{page}")
