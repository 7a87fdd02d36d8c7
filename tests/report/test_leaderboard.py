import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from markdown_it import MarkdownIt
from safetensors.numpy import save_file

from unitax import UnitaxError
from unitax.report.leaderboard import build_leaderboard
from unitax.report.summary import remarks, score_table
from unitax.runs.scores import latest_scores, read_counts

HOSTILE = "=1+[red]<img src=x onerror=alert(1)>|*_&%$\\input{x}\x1b[2J"


ERRORS = np.random.default_rng(0).permutation(np.linspace(0.1, 0.5, 21))


def ranks(board):
    return [[(entry.run, entry.rank, entry.within_noise) for entry in group] for group in board.groups]


def test_a_steady_lead_is_real_though_intervals_overlap_and_an_erratic_one_is_noise(run):
    board = build_leaderboard([run("steady", ERRORS - 0.02), run("plain", ERRORS), run("erratic", 0.61 - ERRORS)])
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
    _, first, second, *_ = board.tables()
    assert first.rows[1][1].startswith("100.0!") and second.rows[0][2].startswith("100.0*")
    miou = board.groups[1][0].scores["a"].figures["miou"]
    assert board.groups[1][0].means("miou") == pytest.approx(((miou + 1) / 2, 2 / (1 / miou + 1)))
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


def test_scores_on_other_files_are_kept_and_ranked_apart(cli, run):
    first = run("first", ERRORS + 0.3, content="dark", root="/copy")
    run("first", ERRORS)
    second = run("second", ERRORS + 0.1)
    assert len(latest_scores(first)) == 2
    board = build_leaderboard([first, second])
    assert ranks(board) == [[("first", 1, False), ("second", 2, False)], [("first", 1, False)]]
    assert [group[0].scores["a"].root for group in board.groups] == ["/data", "/copy"]
    out = cli("leaderboard", first, second).out
    marks = dict(re.findall(r"(a \w{6}) is 21 frames in (/\w+)", out))
    assert [marks[table.header[1]] for table in board.tables()] == ["/data", "/copy"]
    assert [title.split()[:2] for title, *_ in score_table(latest_scores(first))[1]] == [["a", "val"]] * 2
    assert sum("is 21 frames in" in remark for remark in remarks(latest_scores(first))) == 2


@pytest.mark.parametrize(
    ("facts", "shown"),
    [({"done": 9e-5, "step": 9}, "best (unfinished: step 9, under 1%)"), ({"labelled_by": "teacher"}, "100.0^")],
)
def test_unfinished_runs_and_model_made_labels_are_marked_and_not_ranked(cli, run, facts, shown):
    runs = [run("best", ERRORS * 0, **facts), run("plain", ERRORS)]
    assert ranks(build_leaderboard(runs)) == [[("plain", 1, False), ("best", None, False)]]
    assert shown in cli("leaderboard", *runs).out
    assert "not ranked" in remarks(latest_scores(runs[0]))[0]


def test_classes_without_a_pixel_are_named(cli, run, tmp_path):
    for folder in (run("new", ERRORS), run("old", ERRORS, old=True)):
        (score,) = latest_scores(folder)
        assert score.summary()["absent"] == ["c"] and remarks([score])[0].endswith(": c.")
        assert "No pixel of a has these classes" in cli("leaderboard", folder).out


def test_a_joint_run_and_its_single_runs_share_one_grid(run, tmp_path):
    for name, dataset, errors in [("joint", "a", 0), ("joint", "b", 0.1), ("only_a", "a", 0.1), ("only_b", "b", 0)]:
        run(name, ERRORS + errors, dataset)
    board = build_leaderboard([tmp_path / "runs"])
    grid, joint = board.tables()
    assert grid.header == ["run", "a", "b"] and [row[0] for row in joint.rows] == ["joint"]
    places = [[cell.split(" ")[-1] for cell in row] for row in grid.rows]
    assert places == [["joint", "#1", "#2"], ["only_a", "#2", ""], ["only_b", "", "#1"]]
    assert [score["rank"] for score in board.records()[0]["datasets"].values()] == [1, 2]


def test_a_lead_in_one_stretch_of_a_video_is_noise(run):
    drift = 0.3 + 0.2 * np.cos(np.linspace(0, 2 * np.pi, 80))
    board = build_leaderboard([run("drifting", drift - 0.02, old=True), run("even", np.full(80, 0.32), old=True)])
    assert ranks(board) == [[("drifting", 1, False), ("even", 2, True)]]


def test_the_leaderboard_replaces_only_its_own_file(cli, run, tmp_path):
    command, out = ("leaderboard", run("r", ERRORS), "--out", tmp_path / "README.md"), tmp_path / "README.md"
    out.write_text("mine")
    assert "--force" in cli(*command, fails=True).err and out.read_text() == "mine"
    cli(*command, "--force")
    cli(*command, "--open")
    assert "Open mIoU" in out.read_text()


def test_a_score_of_format_1_keeps_its_figures_and_gets_blocks(run):
    video = np.sort(ERRORS.repeat(3))
    (old,), (new,) = latest_scores(run("old", video, old=True)), latest_scores(run("new", video))
    assert old == replace(new, content="", root="") and old.block > 1


def test_a_score_of_format_1_is_ranked_with_the_one_content_that_it_can_have(run):
    old, copy = run("old", ERRORS, old=True), run("copy", ERRORS + 0.3, content="dark", root="/copy")
    new = run("new", ERRORS + 0.1)
    assert len(build_leaderboard([old, copy]).groups) == 2
    board = build_leaderboard([old, copy, new])
    assert ranks(board)[0] == [("old", 1, False), ("new", 2, False)] and "?" in board.tables()[0].rows[0][1]

    run("old", ERRORS + 0.2)  # its images have changed in place since
    assert ranks(build_leaderboard([old, new])) == [[("new", 1, False), ("old", 2, False)], [("old", 1, False)]]
    run("old", ERRORS)
    assert [score.content for score in latest_scores(old)] == ["files"]


@pytest.mark.parametrize(
    ("clock", "config", "done"),
    [
        ({"step": 5, "done": 1}, {"minutes": 3}, 1),
        ({"step": 10, "done": 0.5}, {"minutes": 3}, 0.25),
        (None, {"stages": [{"steps": 40}, {"steps": 60}]}, 0.05),
        (None, {"minutes": 2, "stages": [{"batch_size": 6}]}, 0.5),
        (None, {"minutes": 1, "stages": [{"batch_size": 6}]}, 1),
    ],
)
def test_a_run_of_format_1_tells_whether_it_had_finished(run, clock, config, done):
    folder = run("old", ERRORS, old=True)
    (folder / "run.json").write_text(json.dumps({"format": 1, "config": {"steps": None, "minutes": None} | config}))
    (folder / "metrics.jsonl").write_text(
        '{"step": 1, "images_per_second": 0.5}\n{"step": 5, "images_per_second": 0.5}'
    )
    if clock:
        save_file({}, folder / "checkpoint.safetensors", {"unitax": json.dumps(clock)})
    assert latest_scores(folder)[0].done == done


def test_a_damaged_score_is_named(cli, run):
    folder = run("r", ERRORS)
    (score,) = latest_scores(folder)
    score.path(folder).with_suffix(".npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(UnitaxError, match="the counts behind a score"):
        read_counts(folder, score)
    score.path(folder).write_text('{"format": 2}')
    assert "is damaged" in cli("leaderboard", folder, fails=True).err


def test_scores_that_are_older_than_the_weights_say_so(cli, run):
    folder = run("r", ERRORS)
    save_file({}, folder / "model.safetensors", {"unitax": json.dumps({"step": 8})})
    assert "of step 5, and its weights of step 8" in cli("leaderboard", folder).err
