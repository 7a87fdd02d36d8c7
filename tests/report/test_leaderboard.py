import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from markdown_it import MarkdownIt

from tests.helpers import own_card
from unitax.data.card import read_card
from unitax.data.dataset import Frame
from unitax.evaluation.counting import ConfusionCounter
from unitax.evaluation.metrics import Tally, score_of
from unitax.report.leaderboard import build_leaderboard
from unitax.runs.scores import write_score

HOSTILE = "=1+[red]<img src=x onerror=alert(1)>|*_&%$\\input{x}\x1b[2J"


@pytest.fixture
def run(tmp_path):
    """A run with one more score, whose images have the given shares of wrong pixels."""

    def run(name, errors, dataset="a", **facts):
        counter = ConfusionCounter(read_card(own_card(tmp_path / "cards")).changed(name=dataset))
        truth = np.int16([np.arange(200) % 2])
        counted = [
            counter.count(Frame(f"{i:03}", ""), truth, truth ^ (np.arange(200) < 200 * e)) for i, e in enumerate(errors)
        ]
        score = replace(
            score_of(counter, Tally.of(counter, counted), "val"), **{"step": 5, "trained_dataset": True} | facts
        )
        write_score(tmp_path / "runs" / name, score, {})
        (tmp_path / "runs" / name / "run.json").write_text('{"format": 1}')
        return tmp_path / "runs" / name

    return run


ERRORS = np.linspace(0.1, 0.5, 21)


def ranks(board):
    return [[(entry.run, entry.rank, entry.within_noise) for entry in group] for group in board.groups]


def test_a_steady_lead_is_real_though_intervals_overlap_and_an_erratic_one_is_noise(run):
    board = build_leaderboard([run("steady", ERRORS - 0.02), run("plain", ERRORS), run("erratic", ERRORS[::-1] + 0.01)])
    assert ranks(board) == [[("steady", 1, False), ("plain", 2, False), ("erratic", 3, True)]]
    (low, high), (_, other_high) = (entry.scores["a"].interval() for entry in board.groups[0][:2])
    assert low < other_high < high


def test_the_interval_is_that_of_resampling_images(run):
    score = build_leaderboard([run("r", ERRORS)]).groups[0][0].scores["a"]
    mean_error = np.random.default_rng(1).choice(ERRORS, (20_000, 21)).mean(1)
    assert score.interval() == pytest.approx(np.quantile((1 - mean_error) / (1 + mean_error), [0.025, 0.975]), abs=0.01)


def test_only_like_is_ranked_with_like(run, tmp_path):
    run("plain", ERRORS)
    run("plain", ERRORS * 0, step=4)
    run("both", ERRORS + 0.1)
    run("both", ERRORS * 0, "b", trained_dataset=False)
    run("fewer", ERRORS[:5])
    run("flipped", ERRORS, options={"flip": True})
    run("cheat", ERRORS * 0, trained_split=True)
    run("other_split", ERRORS, split="test")
    board = build_leaderboard([tmp_path / "runs"])
    assert ranks(board) == [
        [("plain", 1, False), ("cheat", None, False)],
        *([(name, 1, False)] for name in ("both", "fewer", "flipped")),
    ]
    assert board.tables()[0].rows[1][1].startswith("100.0!") and board.tables()[1].rows[0][2].startswith("100.0*")
    miou = board.groups[1][0].scores["a"].figures["miou"]
    assert board.means(board.groups[1][0]) == pytest.approx(((miou + 1) / 2, 2 / (1 / miou + 1)))
    assert [name for name, *_ in ranks(build_leaderboard([tmp_path / "runs"], datasets="A"))[0]] == [
        "plain",
        "both",
        "cheat",
    ]


def test_names_stay_text_in_every_format(cli, run, tmp_path):
    folder, texts = run(HOSTILE, ERRORS), {}
    for suffix in ("html", "md", "csv", "json", "tex"):
        texts["terminal"] = cli("leaderboard", folder, "--published", "--open", "--out", tmp_path / f"b.{suffix}").out
        texts[suffix] = (tmp_path / f"b.{suffix}").read_text()
    spelt = HOSTILE.replace("\x1b", "\\x1b")
    assert all("MSeg1080" in text for text in texts.values())
    assert spelt in texts["terminal"] and "Open mIoU" in texts["terminal"]
    assert "<img" not in texts["html"] and "&lt;img" in texts["html"]
    escaped = spelt.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert f"<td>{escaped}</td>" in MarkdownIt().enable("table").render(texts["md"])
    assert next(csv.DictReader(texts["csv"].splitlines()))["run"] == "'" + spelt
    assert json.loads(texts["json"])["runs"][0]["run"] == HOSTILE
    assert r"\textbar{}{*}\_\&\%\$\textbackslash{}input\{x\}" in texts["tex"]
