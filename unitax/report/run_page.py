"""report.html: a run's scores, curves and pictures in one offline file."""

import base64
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from unitax.core.errors import UnitaxError
from unitax.core.files import write_file
from unitax.core.progress import SILENT, Progress
from unitax.data.colors import blend, paint, shrink
from unitax.data.dataset import Dataset
from unitax.data.images import encode
from unitax.data.reader import Reader
from unitax.inference.segmenter import Segmenter
from unitax.report.pages import render
from unitax.report.summary import remarks, score_table, title_of
from unitax.runs.scores import Score, latest_scores, read_counts

_GALLERY_PIXELS = 7_000_000  # over all pictures, which keeps the file to a few megabytes
_OOD_COLOR = (255, 0, 200)


def write_report(segmenter: Segmenter, datasets: Sequence[Dataset], progress: Progress = SILENT) -> None:
    """The report of the run's latest scores, with a section for each that is a plain score of one of `datasets`."""
    run = segmenter.run
    scores = latest_scores(run.folder)
    shown = [
        (score, d)
        for d in datasets
        for score in scores
        if score.dataset == d.name and not score.options and not score.meanings
    ]
    sections = [_section(segmenter, dataset, score, len(shown), progress) for score, dataset in shown]
    config = run.config
    page = render(
        "report.html",
        title=run.name,
        config=config,
        step=segmenter.step,
        classes=segmenter.classes,
        table=score_table(scores),
        remarks=remarks(scores),
        curves=_curves(run.read_metrics()),
        sections=sections,
        seen=run.seen,
        ood_color=_OOD_COLOR,
    )
    write_file(run.report, page)


def _section(segmenter: Segmenter, dataset: Dataset, score: Score, sections: int, progress: Progress) -> dict[str, Any]:
    card, counts = dataset.card, read_counts(segmenter.run.folder, score)
    scored = [card.table[row] for row in card.scored_rows]
    confusion = counts["confusion"][card.scored_rows][:, card.scored_rows]
    shares = confusion / np.maximum(1, confusion.sum(1, keepdims=True))
    np.fill_diagonal(shares, 0)
    worst = np.transpose(np.unravel_index(np.argsort(-shares, axis=None, kind="stable")[:10], shares.shape))
    try:
        gallery = _gallery(segmenter, dataset, score, counts, sections)
    except UnitaxError as error:
        progress.notice(f"The report has no pictures of {dataset.name}: {error}")
        gallery = []
    return {
        "title": title_of(score),
        "about": card.title,
        "classes": [(entry, score.figures["iou"][entry.name]) for entry in scored],
        "confusions": [(scored[t].name, scored[p].name, shares[t, p]) for t, p in worst if shares[t, p] >= 0.0005],
        "gallery": gallery,
    }


def _gallery(
    segmenter: Segmenter, dataset: Dataset, score: Score, counts: dict[str, np.ndarray], sections: int
) -> list[dict[str, Any]]:
    """The best and worst frames by their share of right pixels."""
    hits, _, missed = counts["closed"].sum(2).T
    accuracy = hits / np.maximum(1, hits + missed)
    order = [index for index in np.argsort(-accuracy, kind="stable") if hits[index] + missed[index]]
    each = 3 if sections <= 4 else 2 if sections <= 12 else 1
    picks = dict.fromkeys(order[:each], "best") | dict.fromkeys(order[each:][-each:], "worst")
    frames = {frame.key: frame for frame in dataset.frames(score.split)}
    reader, labels = Reader(dataset.card), segmenter.labels(dataset.card)
    colors = [entry.color if entry.scored else (0, 0, 0) for entry in dataset.card.table]
    gallery = []
    for index, kind in picks.items():
        if (key := str(counts["key"][index])) not in frames:
            continue
        image, truth = reader.read(frames[key])
        rows, ood = segmenter.segment(image, labels)
        area = _GALLERY_PIXELS / (8 * each * sections)
        side = min(640, int(max(truth.shape) * (area / truth.size) ** 0.5))
        image, truth, rows, ood = (shrink(part, side) for part in (image, truth, rows, ood.view(np.uint8)))
        pictures = {
            "image": image,
            "truth": blend(image, paint(truth, colors)),
            "prediction": blend(image, paint(rows, labels.colors)),
            "out of distribution": blend(image, paint(ood, [(0, 0, 0), _OOD_COLOR])),
        }
        uris = {name: _data_uri(encode(picture, ".jpg"), "jpeg") for name, picture in pictures.items()}
        gallery.append({"kind": kind, "key": key, "accuracy": accuracy[index], "pictures": uris})
    return gallery


def _curves(records: list[dict[str, Any]]) -> dict[str, str]:
    keys = list(dict.fromkeys(key for record in records for key in record))
    plots = {
        "Loss": ["loss"],
        "Learning rate": ["learning_rate"],
        "Validation mIoU": [key for key in keys if key.startswith("miou/")],
    }
    curves = {}
    for title, names in plots.items():
        series = {name: np.array([(r["step"], r[name]) for r in records if name in r]) for name in names}
        if not any(len(points) > 1 for points in series.values()):
            continue
        figure = Figure((4.6, 2.6), layout="constrained")
        axes = figure.subplots()
        lines = []
        for points in series.values():
            points = np.array([part.mean(0) for part in np.array_split(points, min(300, len(points)))])
            lines += axes.plot(points[:, 0], points[:, 1] * (100 if "mIoU" in title else 1), linewidth=1.3)
        if "mIoU" in title:
            for text in axes.legend(lines, [name[5:] for name in names], fontsize=8, frameon=False).get_texts():
                text.set_parse_math(False)
        axes.set(xlabel="step", ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
        content = BytesIO()
        figure.savefig(content, format="svg")
        curves[title] = _data_uri(content.getvalue(), "svg+xml")
    return curves


def _data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
