"""Everything about a training that can be settled, and can go wrong, before its first step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.files import digest
from unitax.core.names import choose, join_names, name_key
from unitax.core.progress import SILENT, Progress
from unitax.data.cache import FrameStore
from unitax.data.dataset import Dataset, Frame, open_datasets
from unitax.data.sampling import Pool, Sampler
from unitax.runs.config import Config
from unitax.runs.run import Run, files_digest, is_run, require_free
from unitax.taxonomy.compiler import Taxonomy, partition, require_meanings
from unitax.taxonomy.resolve import resolve
from unitax.taxonomy.source import Source, own_concepts, read_source
from unitax.training.recipes import configure, read_recipe

_MEMORY_FOR_FRAMES = 1 << 30


@dataclass(frozen=True)
class Job:
    folder: Path
    config: Config
    source: Source
    taxonomy: Taxonomy
    datasets: list[Dataset]
    train: dict[str, list[Frame]]
    val: dict[str, list[Frame]]  # without the datasets that have no val split

    def membership(self) -> np.ndarray:
        """The joint table [K, C]: every dataset's rows, one dataset after the other."""
        return np.array([row for d in self.datasets for row in self.taxonomy.membership(d.name, d.card.names)])

    def shares(self) -> dict[str, float]:
        """Each dataset's share of the samples."""
        weights = {name: len(frames) ** self.config.size_power for name, frames in self.train.items()}
        if self.config.dataset_weights:
            names = {name: name for name in weights}
            weights = {
                choose(key, names, "dataset in dataset_weights"): w for key, w in self.config.dataset_weights.items()
            }
            if missing := names.keys() - weights.keys():
                raise UnitaxError(f"dataset_weights has no weight for {join_names(sorted(missing))}. Give all or none.")
        return {name: weights[name] / sum(weights.values()) for name in self.train}

    def sampler(self, keep_frames: bool, progress: Progress = SILENT) -> Sampler:
        pools, first_label, shares = [], 0, self.shares()
        for dataset in self.datasets:
            store = FrameStore(dataset, _MEMORY_FOR_FRAMES // len(self.datasets) if keep_frames else 0)
            frames = self.train[dataset.name]
            pixels = (
                store.class_pixels(frames, progress) if self.config.rare_crops or self.config.class_balance else None
            )
            pools.append(Pool(store, frames, shares[dataset.name], first_label, pixels))
            first_label += len(dataset.card.table)
        if first_label > np.iinfo(np.int16).max:
            raise UnitaxError(f"The datasets have {first_label:,} classes together, over the limit of 32,767.")
        return Sampler(pools, self.config.seed, self.config.rare_crops, self.config.boundary_weights)

    def require_same_as(self, run: Run) -> None:
        """Only the same training on the same files may go on in an existing run."""
        ours, theirs = self.config.identity(), run.config.identity()
        differences = [key for key in ours if ours[key] != theirs[key]]
        if not differences and self.taxonomy != run.taxonomy:
            differences.append("the compiled taxonomy")
        if not differences:
            differences = [
                f"the card of {d.name}"
                for d in self.datasets
                if _labelling(d.card) != _labelling(run.cards[name_key(d.name)])
            ]
        if differences:
            raise UnitaxError(
                f"{run.folder} already holds another run, which differs in: {join_names(differences)}. "
                f"Choose another --out, or go on with that one: unitax train --resume {run.folder}"
            )
        self.require_same_files(run)

    def require_same_files(self, run: Run) -> None:
        for name, frames in self.train.items():
            if files_digest(frames) != run.manifest["datasets"][name]["files"]:
                raise UnitaxError(
                    f"The training files of {name} have changed since {run.folder} began (there are now "
                    f"{len(self.train[name])}). Restore them, or start a new run with --init {run.folder}."
                )


def new_job(
    recipe: str | Path,
    changes: Mapping[str, Any],
    out: Path | None = None,
    data_root: Path | None = None,
    progress: Progress = SILENT,
) -> Job:
    """The job for a recipe with changes by dotted key. If `out` already holds this very job, it will go on."""
    data = read_recipe(recipe)
    init = changes.get("init") or data.get("init")
    parent = Run(str(init)) if init else None
    inherited = str(parent.folder / "taxonomy.yaml") if parent else None
    if parent:
        data["model"] = parent.config.model.model_dump()
        data.setdefault("taxonomy", inherited)
    config = configure(data, changes)
    if parent and config.model != parent.config.model:
        raise UnitaxError(f"--init keeps the model of {parent.folder}. Leave out --model, --backbone and --weights.")
    datasets = parent.datasets(config.datasets, data_root) if parent else open_datasets(config.datasets, data_root)
    config = config.model_copy(update={"datasets": tuple(dataset.name for dataset in datasets)})
    source = _source_for(config, datasets, config.taxonomy in ("all", inherited), progress)
    meanings = resolve(source)
    taxonomy = partition([c for d in datasets for c in meanings[name_key(d.name)].values()], config.label_space)
    name = "+".join(config.datasets)[:80]
    folder = out or Path("runs") / f"{name}-{digest([config.identity(), taxonomy.to_data()])[:6]}"
    job = Job(folder, config, source, taxonomy, datasets, *_frames(config, datasets, progress))
    job.shares()
    if is_run(folder):
        job.require_same_as(Run(folder))
    else:
        require_free(folder)
    return job


def resumed_job(
    folder: Path, changes: Mapping[str, Any], data_root: Path | None = None, progress: Progress = SILENT
) -> Job:
    """The job of an existing run. Its length, its data's place and the machine's settings may change."""
    run, changes = Run(folder), dict(changes)
    moved = (
        {name_key(d.name): d for d in run.datasets(changes.pop("datasets"), data_root)} if "datasets" in changes else {}
    )
    config = configure(run.config.model_dump(mode="json"), changes)
    ours, theirs = config.identity(), run.config.identity()
    fixed = [key for key in ours if ours[key] != theirs[key] and key not in ("steps", "minutes")]
    if fixed or moved.keys() - set(map(name_key, config.datasets)):
        raise UnitaxError(
            f"A resumed run cannot change {join_names(fixed or ['datasets'])}. Start a new one with --init {folder}."
        )
    datasets = [
        Dataset(d.card, m.root, m.by_name) if (m := moved.get(name_key(d.name))) else d
        for d in run.datasets(None, data_root)
    ]
    job = Job(folder, config, run.source, run.taxonomy, datasets, *_frames(config, datasets, progress))
    job.require_same_files(run)
    return job


def _labelling(card: Any) -> Any:
    return card.model_dump(include={"classes", "void", "exif", "scoring"})


def _source_for(config: Config, datasets: Sequence[Dataset], by_default: bool, progress: Progress) -> Source:
    source = read_source(config.taxonomy)
    lacking = [dataset.name for dataset in datasets if name_key(dataset.name) not in source.entries]
    if lacking and len(datasets) == 1 and by_default:
        progress.notice(f"{lacking[0]} has no meanings in {config.taxonomy}, so each scored class is its own concept.")
        return own_concepts(lacking[0], [(entry.name, entry.scored) for entry in datasets[0].card.table])
    if lacking:
        raise UnitaxError(
            f"The taxonomy '{config.taxonomy}' has no meanings for {join_names(lacking)}. "
            "Draft them with 'unitax suggest-taxonomy [RUN] --datasets CARD.yaml --out FILE' and pass --taxonomy FILE."
        )
    for dataset in datasets:
        require_meanings(source, dataset.name, dataset.card.names)
    return source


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
