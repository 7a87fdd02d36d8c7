import json
import re
import shutil

import numpy as np
import pytest
import torch

import unitax
from tests.helpers import TINY, blocks, flags, own_card, photo, save
from unitax.runs.scores import latest_scores

HOSTILE = "<img src=x onerror=alert(1)></script>$^"
pytestmark = pytest.mark.slow


def sections(run):
    """The number of pictures under each heading of a score."""
    parts = re.split("<h2>(.*?)</h2>", (run / "report.html").read_text())
    return {title: part.count("<img") for title, part in zip(parts[1::2], parts[2::2], strict=True) if " val" in title}


def test_the_report_shows_errors_and_enlarges_them(cli, visit, own_run):
    def enlarge(page):
        page.locator(".frame img[alt=prediction]").first.click()
        page.keyboard.press("ArrowRight")
        assert page.inner_text("#viewer span").endswith("errors")
        assert page.locator("#viewer img").bounding_box()["width"] == page.viewport_size["width"]
        page.click("#viewer img")
        assert not page.is_visible("#viewer")

    (own_run / "report.html").unlink()
    cli("report", own_run)
    page = visit(own_run / "report.html", enlarge)
    assert page.locator(".frame").count() >= 18 and page.locator(".curves img").count() >= 2
    assert "licence" in page.inner_text("body") and (own_run / "report.html").stat().st_size < 5e6
    assert not page.locator("img[alt='out of distribution']").count()  # these scenes have none


def test_the_leaderboard(cli, visit, demo_run, tmp_path):
    cli("leaderboard", demo_run, "--published", "--out", tmp_path / "b.html")
    assert visit(tmp_path / "b.html").locator("table").count() == 3


@pytest.fixture
def tiny(cli, tmp_path):
    """Trains a run that sees only one class, and scores it on a few drawn frames."""
    save(tmp_path / "data/images/train/a.png", photo(9))
    for n in range(4):
        save(tmp_path / f"data/images/val/<b>val{n}.png", photo(n))
        save(tmp_path / f"data/masks/val/<b>val{n}.png", blocks([0, 1], n))
    classes = f"[{{id: 0, name: '{HOSTILE}'}}, {{id: 1, name: b}}]"
    card = own_card(tmp_path / "data", classes, "licence: <script>alert(1)</script>", name="$^<i>$")

    def train(name, sees=0, **settings):
        save(tmp_path / "data/masks/train/a.png", blocks([sees], 0))
        settings |= {"learning_rate": 0.05}
        cli("train", "--datasets", card, "--out", tmp_path / name, *flags(TINY | settings))
        return tmp_path / name

    return train


def test_the_report_outlives_the_data_the_weights_and_the_scores(cli, tiny, tmp_path):
    run = tiny("run")
    drawn = sections(run)
    assert list(drawn.values()) >= [12]
    (tmp_path / "data").rename(tmp_path / "moved")
    cli("report", run)
    assert sections(run) == drawn

    shutil.rmtree(run / ".report")
    assert "no pictures" in cli("report", run).err and sections(run) == dict.fromkeys(drawn, 0)
    cli("report", run, "--datasets", f"$^<i>$={tmp_path / 'moved'}")
    assert sections(run) == drawn

    shutil.rmtree(run / "scores")
    for name in ("metrics.jsonl", "model.safetensors"):
        (run / name).unlink()
    cli("report", run)
    text = (run / "report.html").read_text()
    assert "has no scores" in text and "<h2>Training</h2>" not in text


def test_the_report_shows_no_picture_that_was_not_scored(cli, tiny, tmp_path):
    run = tiny("run")
    shutil.rmtree(run / ".report")
    for n in range(4):
        save(tmp_path / f"data/masks/val/<b>val{n}.png", blocks([0], n))
    assert "no longer scores as it did" in cli("report", run).err and list(sections(run).values()) == [0]


def test_evaluate_adds_a_changed_copy_to_the_report_and_keeps_the_first_score(cli, tiny, tmp_path):
    run = tiny("run")
    (first,), copy = latest_scores(run), shutil.copytree(tmp_path / "data", tmp_path / "copy")
    cli("evaluate", run, "--datasets", f"$^<i>$={copy}")
    assert len(latest_scores(run)) == 1
    save(copy / "images/val/<b>val0.png", photo(0) // 4)
    cli("evaluate", run, "--datasets", f"$^<i>$={copy}")
    assert latest_scores(run)[0].content == first.content != latest_scores(run)[1].content
    assert [pictures >= 12 for pictures in sections(run).values()] == [True, True]
    assert cli("leaderboard", run).out.count("mIoU on val") == 2


def pixelwise(classes):
    return torch.nn.Conv2d(3, classes, 1)


def test_a_model_saved_from_python_has_a_report_and_an_untinted_background(cli, visit, tmp_path):
    for split in ("train", "val"):
        save(tmp_path / f"images/{split}/a.png", photo(len(split)))
        save(tmp_path / f"masks/{split}/a.png", blocks([0, 1], 0))
    card = own_card(tmp_path, "[{id: 0, name: background, color: [0, 200, 0]}, {id: 1, name: car}]")
    torch.manual_seed(0)
    network = pixelwise(2)
    network.weight.data[:, :, 0, 0], network.bias.data = torch.eye(3)[:2], torch.zeros(2)
    segmenter = unitax.Segmenter(network, unitax.Samples(str(card), crop=None).space)
    prediction = segmenter.predict(photo(0), labels=card)
    assert np.array_equal((np.asarray(prediction.overlay())[:48, :64] == photo(0)).all(2), prediction.mask == 0)

    run = segmenter.save(tmp_path / "run").folder
    cli("report", run)
    assert "no scores" in (run / "report.html").read_text()
    cli("evaluate", run, "--model", f"{__name__}:pixelwise")
    text = visit(run / "report.html").inner_text("body")
    assert "saved from Python" in text and "resnet" not in text and list(sections(run).values()) == [4]


def test_the_explorer_finds_a_class_and_its_relations(cli, visit, tmp_path):
    cli("compile-taxonomy", "rvc", "--out", tmp_path)
    page = visit(tmp_path / "explorer.html", lambda page: page.fill("#search", "VIPER truck"))
    equals, contains, overlaps = (
        page.inner_text("#detail").split("Equals")[1].replace("Overlaps", "Contains").split("Contains")
    )
    assert "kitti/truck" in equals and "wilddash/pickup" in contains and "ade20k/truck" in overlaps
    page.click("#detail button:text-is('pickup')")
    assert "a pickup truck" in page.inner_text("#detail")


def test_names_stay_text_in_pages(cli, visit, tiny, tmp_path):
    run, other = tiny("<u>", validate_every=1), tiny("<s>", sees=1, steps=20)
    text = visit(run / "report.html").inner_text("body")
    assert all(part in text for part in (HOSTILE, "<b>val", "<u>", "<script>alert", "$^<i>$"))
    (record,) = json.loads(cli("compare", run, other, "--json", "--out", tmp_path / "c.html").out)
    page = visit(tmp_path / "c.html")
    assert all(part in page.inner_text("body") for part in (HOSTILE, "from <u> to <s>", record["frames"][0]["key"]))
    assert page.locator("img[alt='what changed']").count() >= 2
    cli("compile-taxonomy", run / "taxonomy.yaml", "--out", tmp_path)
    assert HOSTILE in visit(tmp_path / "explorer.html").inner_text("#results")
