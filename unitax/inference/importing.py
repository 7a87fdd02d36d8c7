"""A published checkpoint as a run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names
from unitax.core.progress import SILENT, Progress
from unitax.data.dataset import Dataset, Frame
from unitax.data.space import LabelSpace
from unitax.inference.imported_classes import match_classes
from unitax.models.names import library_of, require_library
from unitax.runs.provenance import Provenance
from unitax.runs.writing import require_free
from unitax.taxonomy.compiler import partition

if TYPE_CHECKING:
    from unitax.inference.segmenter import Segmenter


def import_model(
    checkpoint: str,
    labels: str | Path,
    out: str | Path,
    *,
    taxonomy: str | Path = "all",
    data_root: str | Path | None = None,
    classes: Mapping[str, str] | None = None,
    by_order: bool = False,
    size: int | None = None,
    force: bool = False,
    progress: Progress = SILENT,
) -> "Segmenter":
    """Store a checkpoint of transformers as a run, and return its model.

    Args:
        checkpoint: 'hf:OWNER/NAME' or 'hf:FOLDER'.
        labels: the dataset that it was trained on, by name or card. Its files need not be there.
        classes: for names of the checkpoint that the card spells otherwise, the card's name or 'ignore'.
        by_order: match the classes by their place, whatever their names.
        size: the shorter side to which images are resized, in place of the checkpoint's own input size.
    """
    if library_of(checkpoint) != "hf":
        raise UnitaxError(f"Only checkpoints of transformers are imported. Write it as hf:{checkpoint}.")
    require_library(checkpoint)
    require_free(Path(out).expanduser(), force)
    whole = LabelSpace.compile(str(labels), taxonomy, data_root, progress=progress)
    if len(whole.datasets) != 1:
        raise UnitaxError("--labels takes the one dataset whose classes the checkpoint predicts.")
    dataset = whole.datasets[0]
    from unitax.inference.segmenter import Segmenter, load  # only now, so that mistakes do not wait for torch
    from unitax.models.outside.hf import Checkpoint

    source = Checkpoint(checkpoint)
    matched = match_classes(source.class_names, dataset.card, classes or {}, by_order, progress)
    space, outputs = _narrowed(whole, matched)
    if dropped := [name for index, name in enumerate(source.class_names) if index not in outputs]:
        progress.notice(
            f"These classes have no meaning in {dataset.name}, and are left out: {join_names(dropped, 40)}."
        )
    if not source.has_processor:
        progress.notice(
            f"{source.source} has no preprocessor_config.json, so it gets the usual normalisation of a "
            f"{source.architecture.processor}{'' if size else ', and images at their own size'}."
        )
    segmenter = Segmenter(source.for_inference(outputs, size), space)
    segmenter.provenance = Provenance().after([dataset], ["train"], {dataset.name: _train_frames(dataset)}, progress)
    return load(segmenter.save(out, force).folder)


def _narrowed(space: LabelSpace, matched: Sequence[str | None]) -> tuple[LabelSpace, list[int]]:
    """One dataset's space with only the classes that the checkpoint predicts, and the checkpoint's index of each."""
    card = space.datasets[0].card
    meanings = dict(zip(card.names, space.meanings(card), strict=True))
    taxonomy = partition([held if name in matched else replace(held, ranks={}) for name, held in meanings.items()])
    (members,) = taxonomy.datasets.values()  # a dataset's classes never overlap, so each has one member at most
    index_of = {own: index for index, name in enumerate(matched) if name for own in members[meanings[name].name]}
    return replace(space, taxonomy=taxonomy), [index_of[name] for name in taxonomy.names]


def _train_frames(dataset: Dataset) -> list[Frame]:
    try:
        return dataset.index("train").frames
    except UnitaxError:  # its files need not be there
        return []
