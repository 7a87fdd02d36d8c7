"""A run as one file to share: what predicting and comparing need, and nothing of this machine or of its frames."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from unitax import __version__
from unitax.core.errors import UnitaxError
from unitax.core.files import bundled, write_file
from unitax.core.names import name_key, percent, printable
from unitax.core.outputs import claim_file
from unitax.data.card import Card, read_card
from unitax.data.dataset import Dataset
from unitax.runs.config import Config
from unitax.runs.old_scores import done_in_format_1
from unitax.runs.resampling import in_sequence
from unitax.runs.run import WEIGHTS, Run
from unitax.runs.scores import Score, latest_scores, read_counts, write_score
from unitax.runs.weights import read_tensors, write_tensors
from unitax.runs.writing import create_run

_PATH = re.compile(r"(\w\w+:)?((?:/(?!/)|~/|[A-Za-z]:\\|\\\\).*)", re.DOTALL)  # also after 'hf:', but no address


def write_pack(run: Run, out: Path, force: bool = False) -> None:
    if out.suffix.lower() != ".zip":
        raise UnitaxError(f"A pack's name ends in .zip, and {out} does not. Choose another --out.")
    outputs = claim_file(out, "pack", force)
    if not run.weights.exists():
        raise UnitaxError(f"{run.folder} has no weights yet. Train on with: unitax train --resume {run.folder}")
    tensors, facts = read_tensors(run.weights)
    if "done" not in facts:
        facts["done"] = done_in_format_1(run.folder, facts["step"])
    scores = [score for score in latest_scores(run.folder) if score.step == facts["step"]]
    with TemporaryDirectory(prefix="unitax-") as temporary:
        folder = Path(temporary)
        shared = _shared_run(run, folder)
        write_tensors(shared.weights, tensors, facts)
        for score in scores:
            counts = read_counts(run.folder, score)
            counts["key"] = np.array([f"frame {place + 1}" for place in np.argsort(in_sequence(counts["key"]))])
            write_score(folder, replace(score, root=_name(score.root), labelled_by=_name(score.labelled_by)), counts)
        write_file(folder / "README.md", _model_card(shared, out.name, facts, scores))
        with outputs.replacing(out) as partial, ZipFile(partial, "w") as archive:
            for path in sorted(filter(Path.is_file, folder.rglob("*"))):
                method = ZIP_STORED if path.name == WEIGHTS else ZIP_DEFLATED
                archive.writestr(ZipInfo(path.relative_to(folder).as_posix()), path.read_bytes(), method)


def _shared_run(run: Run, folder: Path) -> Run:
    """The run's description. Its datasets are looked for by name, under the reader's data root."""
    cards = {key: _shared_card(card) for key, card in run.cards.items()}
    datasets = [Dataset(cards[name_key(d.name)], Path(d.root.name), by_name=True) for d in run.space.datasets]
    manifest = _without_paths(run.manifest)
    config = manifest["config"]
    for settings, key in ((config, "taxonomy"), (config, "init"), (config["model"], "weights")):  # may be relative
        settings[key] = settings[key] and _name(settings[key])
    space = replace(run.space, datasets=tuple(datasets), known_cards=cards)
    return create_run(folder, Config.model_validate(config), space, run.provenance, manifest)


def _shared_card(card: Card) -> Card:
    data = card.to_data()
    data = _without_paths(data) | {"classes": data["classes"], "root": None, "labelled_by": _name(card.labelled_by)}
    for layout in (layout for layout in data["layouts"] if "images_in" in layout):
        layout["images_in"] = _name(layout["images_in"])
    public = read_card(name_key(card.name)) if name_key(card.name) in bundled("datasets") else None
    if public and (public.splits, public.skip) == (card.splits, card.skip):
        return Card.model_validate(data)
    # A split that depends on a list of frames asks for that list, so that no other frames are scored under its name.
    listed = {name for name, split in card.splits.items() if split.only is not None or split.skip or card.skip}
    for _ in card.splits:
        listed |= {name for name, split in card.splits.items() if listed.intersection(split.without)}
    if listed:
        data |= {"splits": data.get("splits") or {name: {} for name in card.splits}, "skip": []}
    for name in listed:
        kept = {key: value for key, value in data["splits"][name].items() if key in ("folder", "images")}
        data["splits"][name] = kept | {"listed_in": f"{name}-frames-left-out-of-the-pack.txt"}
    return Card.model_validate(data)


def _without_paths(data: Any) -> Any:
    """With only the last name of each absolute path."""
    if isinstance(data, dict):
        return {key: _without_paths(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_without_paths(value) for value in data]
    found = _PATH.fullmatch(data) if isinstance(data, str) else None
    return f"{found[1] or ''}{_name(found[2])}" if found else data


def _name(path: str) -> str:
    return PureWindowsPath(path).name  # it knows both kinds of slash


def _model_card(run: Run, name: str, facts: dict[str, Any], scores: Sequence[Score]) -> str:
    model, sizes = run.config.model, run.working_sizes.values()
    network = _text(model.name) + ("" if ":" in model.name else f" on {_text(model.backbone)}")
    lines = [
        f"# {_text(name)}",
        f"\nA semantic segmentation model, packed by unitax {__version__}. It needs no unpacking and no network:",
        "\n```sh\nunitax predict PACK.zip photos/ --out predictions\n```\n",
        f"- Network: {network}. Any pretrained weights that it started from have a licence of their own.",
        f"- Trained for {facts['step']:,} steps, which is {facts['done']:.0%} of its schedule.",
        f"- Large images are reduced to a shorter side of {max(sizes)} pixels."
        if sizes
        else "- Images keep their size.",
        "\n## Training data\n\nMost public datasets forbid commercial use; read their terms.\n",
        "| Dataset | Splits | Licence | Home page |\n|---|---|---|---|",
    ]
    for dataset, seen in run.seen.items():
        lines.append(_row(dataset, ", ".join(seen["splits"]), seen["licence"], seen["homepage"]))
    if scores:
        lines.append("\n## Scores\n\n| Dataset | Split | mIoU | 95% interval | Note |\n|---|---|--:|--:|---|")
    for score in scores:
        notes = {
            "these frames were trained on": score.trained_split,
            "not trained on this dataset": run.provenance.splits_of(score.dataset) is None,
            "model-labelled": score.labelled_by,
            json.dumps(score.options): score.options,
        }
        interval, note = " to ".join(map(percent, score.interval())), "; ".join(filter(notes.get, notes))
        lines.append(_row(score.dataset, score.split, percent(score.figures["miou"]), interval, note))
    lines += [
        "\n## Classes\n\nWith `--labels NAME`, masks hold the ids of one of these datasets, which `predictions.json`",
        f"then lists: {', '.join(_text(card.name) for card in run.cards.values())}. Without it, they hold these ids.",
        "\n| Id | Class |\n|--:|---|",
    ]
    lines += [_row(str(id), title) for id, title in enumerate(run.taxonomy.names)]
    return "\n".join(lines) + "\n"


def _row(*cells: str) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _text(text: str) -> str:
    """Users' text stays text in Markdown."""
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", printable(text))
