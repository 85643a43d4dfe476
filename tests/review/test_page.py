"""The page itself, in headless Chromium."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from phenolens_services.batch.study import Study
from phenolens_services.segmentation.masks import spread_points
from tests.review.conftest import eventually, table
from tests.support import blob, chromium, encode, iou, read_mask, read_rows, reviewing, run

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs `chromium` on the path")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    errors = []
    page = browser.new_page(viewport={"width": 1300, "height": 800})
    page.on("pageerror", errors.append)
    yield page
    page.close()
    assert not errors


def at_rest(page):
    expect(page.locator("#editor:not(.busy, .loading)")).to_be_visible()


def on_screen(page, x, y):
    script = """([x, y]) => {
        const point = new DOMPoint(x, y).matrixTransform(stage.getScreenCTM());
        return [point.x, point.y];
    }"""
    return page.evaluate(script, [float(x), float(y)])


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=3)
    page.mouse.up()


def add(page, what, name):
    page.get_by_label(f"Add a {what}").fill(name)
    page.keyboard.press("Enter")
    at_rest(page)


def test_corrections_outlast_a_reload_a_kill_during_a_save_and_a_rerun(page, photos, out):
    with reviewing(out) as (server, url):
        page.goto(f"{url}#photo=a.png")
        at_rest(page)
        page.keyboard.press("b")
        drag(page, (20, 20), (50, 20))
        add(page, "point", "tip")
        page.mouse.click(*on_screen(page, 100, 70))
        at_rest(page)
        page.mouse.wheel(0, -100)
        drag(page, (100, 70), (170, 80))
        at_rest(page)
        outline = page.locator("#outlines path").get_attribute("d")

        page.reload()
        expect(page.locator("#outlines path")).to_have_attribute("d", outline)
        expect(page.locator("#review")).to_have_text("corrected")
        expect(page.locator("#marks g")).to_have_count(1)

        # A reader's lock holds the next save halfway, with its rollback journal on the disk.
        page.keyboard.press("b")
        with hold(out / "corrections.sqlite"):
            drag(page, (20, 140), (50, 140))
            assert eventually((out / "corrections.sqlite-journal").exists)
            server.kill()
            server.wait()
        expect(page.get_by_role("alert")).to_contain_text("does not answer")

    assert run("measure", photos, "-o", out, "--method", "threshold").returncode == 0
    mask, (point,) = read_mask(out / "masks/a.png.png"), read_rows(out / "landmarks.csv")
    assert (mask[20, 35], mask[140, 35]) == (1, 0)
    assert (float(point["x"]), float(point["y"])) == pytest.approx((170, 80), abs=0.5)
    row = table(out)["a.png"]
    assert (row["review"], int(row["area_px"])) == ("corrected", mask.sum())


def hold(path):
    database = sqlite3.connect(path, isolation_level=None)
    database.execute("BEGIN")
    database.execute("SELECT * FROM revisions").fetchall()
    return closing(database)


def test_clicks_add_and_remove_a_specimen(page, measure, photos, sample, tmp_path):
    shutil.copy(sample / "moth_001.jpg", photos)
    truth = read_mask(next((sample.parent / "masks").glob("moth_001*")))
    measure()
    with reviewing(tmp_path / "out") as (_, url):
        page.goto(f"{url}#photo=moth_001.jpg")
        at_rest(page)
        page.get_by_text("Clear mask").click()
        on_a_wing = (spread_points(truth == 1, 1)[0] * truth.shape[::-1]).tolist()
        page.mouse.click(*on_screen(page, *on_a_wing))
        at_rest(page)

        page.goto(f"{url}#photo=a.png")
        expect(page.locator("#name")).to_have_text("a.png")
        at_rest(page)
        page.keyboard.press("b")
        drag(page, (20, 20), (50, 20))
        page.keyboard.press("s")
        page.mouse.click(*on_screen(page, 120, 80), button="right")
        at_rest(page)
    assert iou(read_mask(tmp_path / "out/masks/moth_001.jpg.png"), truth) > 0.9
    left = read_mask(tmp_path / "out/masks/a.png.png")
    assert (left[20, 35], left[40:].sum()) == (1, 0)


def test_the_grid_sorts_filters_and_keeps_names_as_text(page, measure, photos, tmp_path):
    odd = '<img src=x onerror=alert(1)>#"&.png'
    (photos / odd).write_bytes(encode(blob() * 0))
    (photos / "cut.png").write_bytes(encode(blob())[:99])
    specimens = tmp_path / "specimens.csv"
    specimens.write_text("File;Species;Site\na.png;x;<b>Oban\nb.png;x;Ely\nc.png;y;Ely\n")
    measure(Study(method="threshold", specimens=specimens))
    names = page.locator(".card b")
    with reviewing(tmp_path / "out") as (_, url):
        page.goto(url)
        expect(names).to_have_text([odd, "a.png", "b.png", "c.png", "cut.png"])
        expect(page.locator(".card .reasons").first).to_have_text("no specimen found")
        expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 900)
        page.get_by_label("Site").select_option("Ely")
        page.get_by_label("Status").select_option("unreviewed")
        expect(names).to_have_text(["b.png", "c.png"])

        names.first.click()
        for name, key in [("b.png", "a"), ("c.png", "x")]:
            expect(page.locator("#name")).to_have_text(name)
            at_rest(page)
            page.keyboard.press(key)
        expect(page.locator("#tally")).to_have_text("2 of 5 reviewed")
        expect(names).to_have_count(0)
    reviews = [table(tmp_path / "out")[f"{name}.png"]["review"] for name in "abc"]
    assert reviews == ["", "accepted", "rejected"]


def test_a_stale_tab_is_told_and_shown_the_newer_state(browser, page, out):
    with reviewing(out) as (_, url), browser.new_page() as other:
        for tab in (page, other):
            tab.goto(f"{url}#photo=a.png")
            at_rest(tab)
        other.get_by_text("Clear mask").click()
        at_rest(other)
        page.keyboard.press("a")
        expect(page.get_by_role("alert")).to_contain_text("changed in another tab")
        expect(page.locator("#outlines path")).to_have_attribute("d", "")
    assert table(out)["a.png"]["area_px"] == ""
