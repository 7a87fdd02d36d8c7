import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from tests.helpers import own_card
from unitax.data.card import read_card
from unitax.data.dataset import Frame
from unitax.evaluation.counting import ConfusionCounter
from unitax.evaluation.metrics import Tally, score_of
from unitax.runs.resampling import resample
from unitax.runs.scores import write_score

FORMAT_1 = ["dataset", "split", "figures", "basis", "resampled", "step", "options", "meanings"]
FORMAT_1 += ["trained_dataset", "trained_split", "unreachable"]


@pytest.fixture
def run(tmp_path):
    """A run with one more score, whose frames have the given shares of wrong pixels.

    Of its classes a and b are as large as each other, and c has no pixel. `only` keeps the errors to one class.
    """
    card = read_card(own_card(tmp_path / "cards", "[{id: 0, name: a}, {id: 1, name: b}, {id: 2, name: c}]"))

    def run(name, errors, dataset="a", only=None, old=False, **facts):
        counter, truth = ConfusionCounter(card.changed(name=dataset)), np.int16([np.arange(200) % 2])
        wrong = [(np.arange(200) < 200 * share) & ((truth == only) | (only is None)) for share in errors]
        tally = Tally.of(counter, (counter.count(Frame(f"{i:03}", ""), truth, truth ^ w) for i, w in enumerate(wrong)))
        usual = {"step": 5, "trained_dataset": True} | ({} if old else {"content": "files", "root": "/data"})
        score, folder = replace(score_of(counter, tally, "val"), **usual | facts), tmp_path / "runs" / name
        write_score(folder, score, tally.arrays())
        if old:
            stored = json.loads(score.path(folder).read_text())
            stored["resampled"] = resample(tally.arrays(), counter.rule, 1)
            score.path(folder).write_text(json.dumps({"format": 1} | {key: stored[key] for key in FORMAT_1}))
        manifest = {"format": 1, "config": {"steps": 5, "minutes": None}, "datasets": {"a": {"root": "/data"}}}
        (folder / "run.json").write_text(json.dumps(manifest))
        return folder

    return run


@pytest.fixture(scope="module")
def visit():
    """Opens a file in Chromium. Any console message, dialog, request or sideways scrolling fails the test."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def visit(path, act=lambda page: None):
            for width in (390, 1280):
                page, events = browser.new_page(viewport={"width": width, "height": 800}), []
                for event in ("console", "pageerror", "dialog", "request"):
                    page.on(event, lambda happened, events=events: events.append(happened))
                page.goto(path.as_uri())
                act(page)
                assert [getattr(event, "url", event) for event in events] == [path.as_uri()]
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
            return page

        yield visit
