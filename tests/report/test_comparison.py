import json

import numpy as np
import pytest

from unitax.report.comparison import compare_runs

ERRORS = np.random.default_rng(0).permutation(np.linspace(0.1, 0.5, 21))


def test_the_difference_and_its_interval_are_those_of_resampling_both_runs_together(run):
    other = ERRORS - np.random.default_rng(1).choice([0, 0.02, 0.1], 21)
    (comparison,) = compare_runs([run("first", ERRORS, only=0), run("second", other, only=0)])
    before, after = (np.ceil(np.ceil(200 * errors) / 2) / 100 for errors in (ERRORS, other))  # the share of a missed
    picks = np.random.default_rng(2).integers(21, size=(20_000, 21))
    missed = [shares[picks].mean(1) for shares in (before, after)]
    gains = {"a": missed[0] - missed[1], "b": 1 / (1 + missed[1]) - 1 / (1 + missed[0])}
    assert comparison.classes["a"].difference == pytest.approx((before - after).mean())
    for change, drawn in [
        *((comparison.classes[n], gains[n]) for n in "ab"),
        (comparison.miou, sum(gains.values()) / 2),
    ]:
        assert change.interval == pytest.approx(np.quantile(drawn, [0.025, 0.975]), abs=0.003)
        assert change.verdict == "better"
    assert comparison.classes["c"].cells() == ["n/a"] * 4 + [""]


def test_the_frames_that_changed_most_are_named_with_their_class(cli, run):
    other = np.full(21, 0.3)
    other[[4, 9, 17]] = 0.1, 0.2, 0.9
    runs = run("first", np.full(21, 0.3), only=1), run("second", other, only=1)
    (record,) = json.loads(cli("compare", *runs, "--json").out)
    frames = [(frame["key"], round(frame["difference"], 9), frame["mostly"]) for frame in record["frames"]]
    assert frames == [("004", 0.1, "b"), ("009", 0.05, "b"), ("017", -0.3, "b")]
    assert record["runs"] == ["first", "second"] and record["miou"]["difference"] < 0 and not record["miou"]["clear"]
    assert "017" in cli("compare", *runs).out


def test_each_pair_is_compared_on_the_datasets_that_it_shares(run):
    runs = [run("only_a", ERRORS), run("only_b", ERRORS, "b", old=True), run("joint", ERRORS, done=0.5)]
    run("joint", ERRORS + 0.1, "b", done=0.5)
    found = compare_runs(runs)
    assert [(c.title, *c.names, c.miou.verdict) for c in found] == [
        ("a val", "only_a", "joint", ""),
        ("b val", "only_b", "joint", "worse"),
    ]
    assert "joint: The run is unfinished (step 5, 50%)" in found[0].notes()[0]


@pytest.mark.parametrize(
    ("facts", "cause"), [({"content": "dark", "root": "/copy"}, "in /copy"), ({"options": {"flip": True}}, "with flip")]
)
def test_unlike_scores_are_not_compared(cli, run, facts, cause):
    first = run("first", ERRORS)
    assert cause in cli("compare", first, run("second", ERRORS, **facts), fails=True).err
    assert "needs two runs" in cli("compare", first, first, fails=True).err


def test_the_page_replaces_only_its_own_file_and_needs_no_pictures(cli, run, tmp_path):
    out = tmp_path / "page.html"
    command = ("compare", run("first", ERRORS), run("second", ERRORS + 0.1), "--out", out)
    out.write_text("mine")
    assert "--force" in cli(*command, fails=True).err and out.read_text() == "mine"
    assert "no pictures" in cli(*command, "--force").err and "from first to second" in out.read_text()
