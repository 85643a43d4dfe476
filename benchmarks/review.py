"""The review: whether doubt finds the worst results, and how quickly the page answers."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.figures import Figure
from benchmarks.sets import large_jpegs, load_set, paths_of
from phenolens_services.io.labels import read_labels
from tests.review.test_page import at_rest, on_screen
from tests.support import chromium, iou, read_mask, read_rows, reviewing, run

_LABELS = 10


def measure(data: Path) -> Iterator[Figure]:
    """Measure each target."""
    with tempfile.TemporaryDirectory() as folder:
        yield from clicks(data, Path(folder, "clicks"))
        for name in ("fish", "shells"):
            yield from found_by_doubt(data, name, learn(data, name, Path(folder, name)))


def learn(data: Path, name: str, folder: Path) -> Path:
    """Train on ten seeded photos of a set, measure all the others, and give those results."""
    photos, labels = load_set(data, name)
    names = np.random.default_rng(0).permutation(list(labels.photos))
    for part, chosen in {"ten": names[:_LABELS], "rest": names[_LABELS:]}.items():
        (folder / part).mkdir(parents=True)
        for each in chosen:
            (folder / part / each).symlink_to(photos[each])
    run(
        *("train", "pose" if labels.point_names else "segmentation", folder / "ten"),
        *("--labels", paths_of(data, name)[1], "-o", folder / "project"),
        *("-S", "train.holdout=0", "-S", "evaluate.baselines=false"),
    ).check_returncode()
    out = folder / "out"
    run("measure", folder / "rest", "-o", out, "--model", folder / "project").check_returncode()
    return out


def true_errors(data: Path, name: str, out: Path) -> dict[str, float]:
    """Give 1 - IoU, or the points' mean distance as a share of the specimen's length."""
    photos, labels = load_set(data, name)
    if not labels.point_names:
        return {
            n: 1 - iou(read_mask(out / f"masks/{n}.png"), labels.photos[n].mask())
            for n in _doubts(out)
        }
    errors = {}
    for photo, found in read_labels(out / "landmarks.csv", photos).photos.items():
        truth = labels.photos[photo].points
        length = np.nanmax(np.linalg.norm(truth[:, None] - truth, axis=-1))
        errors[photo] = np.nan_to_num(np.hypot(*(found.points - truth).T) / length, nan=1).mean()
    return errors


def found_by_doubt(data: Path, name: str, out: Path) -> Iterator[Figure]:
    """Give the share of the worst tenth that is among the most doubtful fifth."""
    errors, doubts = true_errors(data, name, out), _doubts(out)
    worst = sorted(doubts, key=lambda n: -errors.get(n, 1))[: round(len(doubts) / 10)]
    doubted = sorted(doubts, key=lambda n: -doubts[n])[: round(len(doubts) / 5)]
    share = len(set(worst) & set(doubted)) / len(worst)
    yield Figure(
        f"{name}: of the worst {len(worst)}, in the most doubtful 20%", share, at_least=0.7
    )


def _doubts(out: Path) -> dict[str, float]:
    rows = read_rows(out / "measurements.csv")
    return {row["file"].removeprefix("./"): float(row["doubt"]) for row in rows}


def clicks(data: Path, folder: Path) -> Iterator[Figure]:
    """Time clicks on a 16-megapixel bird, from the pointer to the saved and redrawn mask."""
    photo = large_jpegs(data)[0]
    run("measure", photo, "-o", folder).check_returncode()
    rows, columns = cv2.erode(
        read_mask(folder / f"masks/{photo.name}.png"), None, iterations=30
    ).nonzero()
    times = []
    with reviewing(folder) as (_, url), chromium() as browser:
        page = browser.new_page()
        start = time.perf_counter()
        page.goto(f"{url}#photo={photo.name}")
        at_rest(page)
        yield Figure("16 MP: seconds to open in the editor", time.perf_counter() - start)
        for index in np.random.default_rng(0).integers(len(rows), size=8):
            for button in ("right", "left"):
                page.evaluate(_STOPWATCH)
                page.mouse.click(*on_screen(page, columns[index], rows[index]), button=button)
                times.append(page.evaluate("window.took"))
    yield Figure("16 MP: first click, ms", times[0])
    yield Figure("16 MP: further clicks, median ms", statistics.median(times[1:]), at_most=150)
    yield Figure("16 MP: further clicks, longest ms", max(times[1:]))


def grid(out: Path) -> Iterator[Figure]:
    """Time the grid of a large collection, until its visible thumbnails are drawn."""
    start = time.perf_counter()
    with reviewing(out) as (_, url), chromium() as browser:
        yield Figure("30,000 rows: seconds for `review` to start", time.perf_counter() - start)
        page = browser.new_page()
        start = time.perf_counter()
        page.goto(url)
        page.wait_for_function(_DRAWN)
        yield Figure(
            "30,000 rows: seconds to open the grid", time.perf_counter() - start, at_most=1
        )


_STOPWATCH = """() => void (window.took = new Promise((done) => {
    let start;
    addEventListener("pointerup", () => (start = performance.now()), { once: true, capture: true });
    new MutationObserver((_, observer) => {
        if (editor.classList.contains("busy")) return;
        observer.disconnect();
        done(performance.now() - start);
    }).observe(editor, { attributes: true });
}))"""
_DRAWN = """() => document.images.length && [...document.images].every(
    (image) => image.naturalWidth || image.getBoundingClientRect().top > innerHeight)"""
