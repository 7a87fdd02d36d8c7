import shutil

import pytest

from tests.helpers import TINY, blocks, flags, own_card, photo, save

HOSTILE = "<img src=x onerror=alert(1)></script>$^"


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


def test_the_report_and_the_leaderboard(cli, visit, demo_run, tmp_path):
    page = visit(demo_run / "report.html")
    assert page.locator(".frame").count() >= 18 and page.locator(".curves img").count() >= 2
    assert "licence" in page.inner_text("body") and (demo_run / "report.html").stat().st_size < 5e6
    cli("leaderboard", demo_run, "--published", "--out", tmp_path / "b.html")
    assert visit(tmp_path / "b.html").locator("table").count() == 3


def test_the_explorer_finds_a_class_and_its_relations(cli, visit, tmp_path):
    cli("compile-taxonomy", "rvc", "--out", tmp_path)
    page = visit(tmp_path / "explorer.html", lambda page: page.fill("#search", "VIPER truck"))
    equals, contains, overlaps = (
        page.inner_text("#detail").split("Equals")[1].replace("Overlaps", "Contains").split("Contains")
    )
    assert "kitti/truck" in equals and "wilddash/pickup" in contains and "ade20k/truck" in overlaps
    page.click("#detail button:text-is('pickup')")
    assert "a pickup truck" in page.inner_text("#detail")


def test_names_stay_text_in_pages(cli, visit, tmp_path):
    for split in ("train", "val"):
        save(tmp_path / f"images/{split}/<b>{split}.png", photo(0))
        save(tmp_path / f"masks/{split}/<b>{split}.png", blocks([0, 1], 0))
    card = own_card(
        tmp_path,
        f"[{{id: 0, name: '{HOSTILE}'}}, {{id: 1, name: b}}]",
        "licence: <script>alert(1)</script>",
        name="$^<i>$",
    )
    cli("train", "--datasets", card, "--out", tmp_path / "<u>", *flags(TINY | {"validate_every": 1}))
    text = visit(tmp_path / "<u>/report.html").inner_text("body")
    assert all(part in text for part in (HOSTILE, "<b>val", "<u>", "<script>alert"))
    cli("compile-taxonomy", tmp_path / "<u>/taxonomy.yaml", "--out", tmp_path)
    assert HOSTILE in visit(tmp_path / "explorer.html").inner_text("#results")
