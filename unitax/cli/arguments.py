"""The arguments that several commands share."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from unitax.core.errors import UnitaxError

if TYPE_CHECKING:
    from unitax.inference.options import Options
    from unitax.inference.segmenter import Segmenter

_DATASETS = "Comma-separated: a bundled name, name=FOLDER or CARD.yaml."
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that 'train' wrote, or a pack.")]
Datasets = Annotated[str, Option(metavar="LIST", help=_DATASETS)]
SomeDatasets = Annotated[str | None, Option(metavar="LIST", help=_DATASETS)]
DataRoot = Annotated[
    Path | None, Option(metavar="DIR", help="Where bare names are looked up: else $UNITAX_DATA or ./data.")
]
Split = Annotated[str, Option(metavar="NAME", help="The split to use.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Force = Annotated[bool, Option("--force", help="Also replace files that this command did not write, or that changed.")]
ExtendedTaxonomy = Annotated[Path | None, Option(metavar="FILE", help="A taxonomy that extends the run's.")]
Labels = Annotated[
    str | None, Option(metavar="DATASET", help="Use this dataset's official ids, not universal classes.")
]
Open = Annotated[bool, Option("--open", help="Write the void id at out-of-distribution pixels.")]
Flip = Annotated[bool, Option("--flip", help="Average with the mirror image.")]
Scales = Annotated[str | None, Option(metavar="LIST", help="Average over scales such as 0.75,1,1.5; 1 is full size.")]
Model = Annotated[str | None, Option(metavar="MODULE:FUNCTION", help="For a run with a model of your own.")]
Window = Annotated[int | None, Option(metavar="PIXELS", help="Slide windows of this side. Automatic for huge images.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")]


def options_from(flip: bool, scales: str | None, window: int | None, **more: Any) -> "Options":
    from unitax.core.names import split_commas
    from unitax.core.schema import validate
    from unitax.inference.options import Options

    values = {"flip": flip, "scales": None if scales is None else split_commas(scales), "window": window, **more}
    return validate(Options, values, "the command line")


def segmenter_from(run: Path, device: str, taxonomy: Path | None = None, model: str | None = None) -> "Segmenter":
    from unitax.runs.run import Run

    Run(run)  # a mistyped folder should not wait for torch
    with _importing():
        from unitax.inference.segmenter import load

        return load(run, device, taxonomy, model)


@contextmanager
def _importing() -> Iterator[None]:
    """Importing torch makes many objects that never die, and searching them for garbage takes seconds."""
    is_first = "torch" not in sys.modules
    gc.disable()
    try:
        yield
    finally:
        if is_first:
            gc.freeze()
        gc.enable()


def only_one(items: list[Any], what: str) -> Any:
    if len(items) != 1:
        raise UnitaxError(f"{what} takes one dataset at a time.")
    return items[0]
