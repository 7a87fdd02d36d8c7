"""Everything about a training that can be settled, and can go wrong, before its first step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.files import digest
from unitax.core.names import join_names, name_key
from unitax.core.progress import SILENT, Progress
from unitax.data.cache import FrameStore
from unitax.data.card import Card
from unitax.data.dataset import Dataset, Frame, open_datasets
from unitax.data.fingerprints import fingerprints
from unitax.data.sampling import Sampler, dataset_weights, open_pools
from unitax.data.scaling import reduced_size
from unitax.data.space import LabelSpace
from unitax.data.transform import Transform
from unitax.models.names import needs_code
from unitax.runs.config import Config
from unitax.runs.run import Run, is_run
from unitax.runs.writing import require_free
from unitax.training.recipes import configure, starting_recipe

_MEMORY_FOR_FRAMES = 1 << 30
_FRAMES_MEASURED = 16  # of each dataset, to learn their size


@dataclass(frozen=True)
class Plan:
    folder: Path
    config: Config
    space: LabelSpace
    train: dict[str, list[Frame]]
    val: dict[str, list[Frame]]  # without the datasets that have no val split
    resumes: bool = False  # goes on with the run in `folder`
    force: bool = False
    code: Any = None  # how the user named a model of their own; see `ModelCode`
    transform: Transform | None = None

    def weights(self) -> dict[str, float]:
        """Each dataset's share of the samples."""
        sizes = {name: len(frames) for name, frames in self.train.items()}
        return dataset_weights(sizes, self.config.size_power, self.config.dataset_weights)

    def sampler(self, keep_frames: bool, progress: Progress = SILENT) -> Sampler:
        config = self.config
        memory, by_class = _MEMORY_FOR_FRAMES if keep_frames else 0, bool(config.rare_crops or config.class_balance)
        pools = open_pools(self.space, self.train, config.working_size, memory, by_class, progress)
        for pool in pools:
            if pool.totals is not None:
                _require_labels(pool.store.dataset, "training", pool.totals)
        weights = list(self.weights().values())
        return Sampler(
            self.space, pools, weights, config.seed, config.rare_crops, config.boundary_weights, self.transform
        )

    def working_sizes(self, progress: Progress = SILENT) -> dict[str, int]:
        """By `name_key`, the shorter side at which each dataset is trained on, where that matters."""
        limit, sizes = self.config.working_size, {}
        for dataset in self.space.datasets:
            if limit is None or dataset.card.fixed_scale:
                continue
            store, frames = FrameStore(dataset), self.train[dataset.name]
            largest = max(min(store.reader.size(frame)) for frame in frames[:: -(-len(frames) // _FRAMES_MEASURED)])
            sizes[name_key(dataset.name)] = min(limit, largest)
            if reduced_size(largest, largest, limit) != (largest, largest):
                progress.notice(
                    f"Frames of {dataset.name} are reduced to a shorter side of {limit} pixels. To turn this off, pass "
                    "--set working_size=null, or put 'fixed_scale: true' in the card."
                )
        return sizes

    def files(self, progress: Progress = SILENT) -> dict[str, dict[str, str]]:
        """For each dataset, digests of the names and of the content of its training frames."""
        return {
            dataset.name: {
                "files": digest([frame.key for frame in self.train[dataset.name]]),
                "content": fingerprints(dataset, self.train[dataset.name], progress).digest(),
            }
            for dataset in self.space.datasets
        }


def new_plan(
    recipe: str | Path | None,
    changes: Mapping[str, Any],
    out: Path | None = None,
    data_root: Path | None = None,
    progress: Progress = SILENT,
    force: bool = False,
) -> Plan:
    """The plan for a recipe with changes by dotted key. If `out` already holds this very training, it will go on."""
    data, parent = starting_recipe(recipe, changes)
    config = configure(data, changes)
    code = changes.get("model.name") if parent else config.model.name  # a name in a run does not count as the user's
    if parent:
        ignored = {"settings", *_renamed(parent.config, code)}
        if config.model.model_dump(exclude=ignored) != parent.config.model.model_dump(exclude=ignored):
            raise UnitaxError(
                f"--init keeps the model of {parent.folder}. Leave out --model, --backbone and --weights."
            )
        if out and out.resolve() == parent.folder.resolve():
            raise UnitaxError(f"--init keeps {parent.folder} as it is. Choose another --out.")
    datasets = parent.datasets(config.datasets, data_root) if parent else open_datasets(config.datasets, data_root)
    config = config.model_copy(update={"datasets": tuple(dataset.name for dataset in datasets)})
    space = LabelSpace.compile(
        datasets,
        config.taxonomy,
        kind=config.label_space,
        splits=config.splits,
        parent=parent.space if parent else None,
        progress=progress,
    )
    name = "+".join(config.datasets)[:80]
    folder = out or Path("runs") / f"{name}-{digest([config.identity(), space.taxonomy.to_data()])[:6]}"
    plan = Plan(folder, config, space, *_frames(config, datasets, progress), force=force, code=code)
    plan.weights()
    if is_run(folder) and (run := Run(folder)).has_saved:
        if not (differences := _differences(plan, run, progress)):
            return replace(plan, resumes=True)
        if not force:
            raise UnitaxError(
                f"{folder} already holds another run, which differs in: {join_names(differences)}. Choose another "
                f"--out, pass --force to replace it, or go on with it: unitax train --resume {folder}"
            )
    require_free(folder, force)
    return plan


def resumed_plan(
    folder: Path,
    changes: Mapping[str, Any],
    data_root: Path | None = None,
    progress: Progress = SILENT,
    force: bool = False,
) -> Plan:
    """The plan of an existing run. Its length, its data's place and the machine's settings may change.

    With `force`, so may the content of its training files, as when a damaged one was restored.
    """
    run, changes = Run(folder), dict(changes)
    if run.pack or not run.has_recipe:
        raise UnitaxError(f"{folder} holds a finished model and no training. Start one from it with --init {folder}.")
    moved = run.datasets(changes.pop("datasets"), data_root) if "datasets" in changes else []
    places = {name_key(dataset.name): dataset for dataset in moved}
    code = changes.get("model.name")
    config = configure(run.config.model_dump(mode="json"), changes)
    config = config.model_copy(update={"model": config.model.model_copy(update=_renamed(run.config, code))})
    fixed = [key for key in _changed_settings(config, run.config) if key not in ("steps", "minutes")]
    if fixed or places.keys() - set(map(name_key, config.datasets)):
        raise UnitaxError(
            f"A resumed run cannot change {join_names(fixed or ['datasets'])}. Start a new one with --init {folder}."
        )
    datasets = [replace(places.get(name_key(d.name), d), card=d.card) for d in run.datasets(None, data_root)]
    space = replace(run.space, datasets=tuple(datasets))
    plan = Plan(run.folder, config, space, *_frames(config, datasets, progress), resumes=True, code=code)
    files = plan.files(progress)
    if names := _changed_files(files, run, "files"):
        raise UnitaxError(
            f"The training files of {join_names(names)} have changed since {folder} began: frames were added, removed "
            f"or renamed. Restore them, or start a new run with --init {folder}."
        )
    if not force and (names := _changed_files(files, run, "content")):
        raise UnitaxError(
            f"Images or labels of {join_names(names)} differ from those on which {folder} began. If you have only "
            f"restored a damaged file, add --force. Otherwise start a new run with --init {folder}."
        )
    return plan


def _renamed(stored: Config, code: str | None) -> dict[str, str]:
    """The function that builds a model of the user's own may have moved since the run named it."""
    return {"name": stored.model.name} if code and needs_code(code) and needs_code(stored.model.name) else {}


def _changed_settings(config: Config, stored: Config) -> list[str]:
    ours, theirs = config.identity(), stored.identity()
    return [key for key in ours if ours[key] != theirs[key]]


def _changed_files(files: Mapping[str, Mapping[str, str]], run: Run, aspect: str) -> list[str]:
    stored = run.manifest["datasets"]  # format 1 has no digest of the content
    return [name for name, ours in files.items() if stored[name].get(aspect) not in (ours[aspect], None)]


def _differences(plan: Plan, run: Run, progress: Progress) -> list[str]:
    """Why a run is not this very training on these very files."""
    if run.pack or not run.has_recipe:
        return ["how it was made"]
    if settings := _changed_settings(plan.config, run.config):
        return settings
    if plan.space.taxonomy != run.taxonomy:
        return ["the compiled taxonomy"]
    cards = [d.name for d in plan.space.datasets if _labelling(d.card) != _labelling(run.cards[name_key(d.name)])]
    files = plan.files(progress)
    changed = sorted({*_changed_files(files, run, "files"), *_changed_files(files, run, "content")})
    return [*(f"the card of {name}" for name in cards), *(f"the training files of {name}" for name in changed)]


def _labelling(card: Card) -> list[Any]:
    return [card.decoding() | {"stray": None}, card.scoring, card.fixed_scale]


def _require_labels(dataset: Dataset, kind: str, pixels: np.ndarray) -> None:
    if not pixels[dataset.card.scored_rows].any():
        raise UnitaxError(f"The {kind} masks of {dataset.name} have no pixel of a scored class. Check the card's ids.")


def _frames(
    config: Config, datasets: Sequence[Dataset], progress: Progress
) -> tuple[dict[str, list[Frame]], dict[str, list[Frame]]]:
    train, val, faults = {}, {}, []
    for dataset in datasets:
        try:
            splits = [split for split in dict.fromkeys(config.splits) if split in dataset.card.splits]
            unknown = [s for s in config.splits if not any(s in other.card.splits for other in datasets)]
            train[dataset.name] = [
                frame
                for split in unknown or splits or config.splits
                for frame in dataset.labelled_frames(split, progress)
            ]
            found = dataset.index("val")
            raise_all(found.faults)
            if found.frames:  # what would stop the scoring should not wait for the end of the training
                pixels = FrameStore(dataset).class_pixels(found.frames, progress, check_images=True)
                _require_labels(dataset, "val", pixels.sum(0))
        except UnitaxError as error:
            faults.append(str(error))
            continue
        for notice in found.notices:
            progress.notice(notice)
        if found.frames:
            val[dataset.name] = found.frames
        else:
            progress.notice(f"{dataset.name} has no val split, so it will not be scored.")
        shared = {frame.image for frame in found.frames} & {frame.image for frame in train[dataset.name]}
        if shared and "val" not in config.splits:
            faults.append(
                f"{dataset.name}: {min(shared)} is in both val and the training split. Fix the card's splits."
            )
    raise_all(faults)
    return train, val
