"""unitax data init, check, cache and convert"""

import shlex
from pathlib import Path
from typing import Annotated, get_args

import typer
from typer import Argument, Option

from unitax.cli.arguments import DataRoot, Datasets, Force
from unitax.core.errors import raise_all
from unitax.core.names import choose

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Describe, check, cache or convert datasets.")


@app.command()
def check(
    datasets: Datasets,
    data_root: DataRoot = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For the contact sheets; by default the cache.")] = None,
    force: Force = False,
) -> None:
    """Read every file, and report all faults at once."""
    from unitax.cli.output import Terminal, say, say_table
    from unitax.core.files import cache_folder
    from unitax.core.outputs import Outputs
    from unitax.data.check import check_datasets
    from unitax.data.dataset import open_datasets

    opened = open_datasets(datasets, data_root)
    outputs = Outputs(out or cache_folder() / "sheets", "data check", force or not out)
    sheets = {dataset.name: outputs.folder / f"{dataset.name}.jpg" for dataset in opened}
    outputs.claim(sheets.values())
    findings, faults = check_datasets(opened, Terminal())
    for found in (found for found in findings if found.overlays):
        card, pixels = found.dataset.card, found.pixels
        say(f"{card.name} in {found.dataset.root}: " + ", ".join(f"{len(p)} {split}" for split, p in pixels.items()))
        header = ["class", *(f"{split} {what}" for split in pixels for what in ("% pixels", "frames"))]
        rows = [[entry.name + ("" if entry.scored else " (not scored)")] for entry in card.table]
        for counts in pixels.values():
            for row, total, frames in zip(rows, counts.sum(0), (counts > 0).sum(0), strict=True):
                row += [f"{100 * total / max(1, counts.sum()):.2f}", str(frames)]
        say_table(header, rows)
        outputs.write(sheets[card.name], found.contact_sheet())
        say(f"Contact sheet: {sheets[card.name]}\n")
    warnings = [warning for found in findings for warning in found.warnings]
    for warning in warnings:
        say(f"Warning: {warning}")
    raise_all(faults, most=len(faults))
    say("No faults, but read the warnings above." if warnings else "No faults.")


@app.command()
def cache(datasets: Datasets, data_root: DataRoot = None) -> None:
    """Store decoded frames, for faster training.

    They go to $UNITAX_CACHE, else the user's cache. The samples stay the same.
    """
    from unitax.cli.output import Terminal, say
    from unitax.data.cache import FrameStore
    from unitax.data.dataset import open_datasets

    progress, plans = Terminal(), []
    for dataset in open_datasets(datasets, data_root):
        store, frames = FrameStore(dataset), dataset.frames("train", progress)
        others = [f for split in dataset.labelled_splits() if split != "train" for f in dataset.index(split).frames]
        frames += others
        missing, size = store.uncached(frames, progress)
        say(f"{dataset.name}: {len(missing)} of {len(frames)} frames to write, {size / 1e9:.2f} GB, in {store.home}")
        plans.append((store, frames, missing, size))
    for store, frames, missing, size in plans:
        store.prune(frames)
        store.write(missing, size, progress)
    say("Done. Training uses the cache by itself; delete those folders to free the space.")


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Holds the images, and their masks or shapes.")],
    name: Annotated[str, Option("--name", metavar="NAME", help="What to call the dataset.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write NAME.yaml.")] = Path(),
    classes: Annotated[Path | None, Option(metavar="FILE", help="A list of class names, if not in FOLDER.")] = None,
    first_id: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="The value that the list's first class has in masks.")
    ] = None,
    images: Annotated[str | None, Option(metavar="PATTERN", help="The images' folder or pattern in FOLDER.")] = None,
    masks: Annotated[str | None, Option(metavar="PATTERN", help="The masks' folder or pattern in FOLDER.")] = None,
    force: Force = False,
) -> None:
    """Look at a folder, and draft a card for it."""
    from unitax.cli.output import Terminal, say
    from unitax.core.outputs import claim_file
    from unitax.drafting.draft import Choices, draft_card

    path = out if out.suffix in (".yaml", ".yml") else out / f"{name}.yaml"
    outputs = claim_file(path, "data init", force)
    draft = draft_card(folder, name, path.parent, Choices(classes, first_id, images, masks), Terminal())
    outputs.write(path, draft.text)
    say(f"Wrote {path}: {draft.summary}")
    for assumption in draft.assumptions:
        say(f"  Assumed: {assumption}")
    say(f"Read it, then run: unitax data check --datasets {shlex.quote(str(path))}")


@app.command()
def convert(
    datasets: Datasets,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write; several datasets each get a folder in it.")],
    format: Annotated[
        str, Option(metavar="NAME", help="masks (PNG files and a card), coco (JSON), or cvat (a zip to import).")
    ] = "masks",
    data_root: DataRoot = None,
    force: Force = False,
) -> None:
    """Write a dataset's labels in another format."""
    from unitax.cli.output import Terminal, say
    from unitax.data.dataset import open_datasets
    from unitax.data.writers.base import Format
    from unitax.data.writers.convert import convert_all

    chosen = choose(format, {name: name for name in get_args(Format)}, "format")
    for path in convert_all(open_datasets(datasets, data_root), out, chosen, force, Terminal()):
        say(f"Wrote {path}")
