"""The review in a browser: how soon a key brings the next screen, and how many screens a scrape takes."""

import random
import time

import numpy as np

from benchmarks import synthetic
from benchmarks.planting import Bench, made_up_scrape, subjects
from benchmarks.timing import curate, row
from curate import Dataset
from tests import browser

PRESSES = 30
# In the page, so that Playwright's own work is left out. It ends once a frame has been painted.
_WATCH = """() => {
    const key = () => document.querySelector(".curate .page[aria-busy=false]")?.dataset.screen;
    const frame = () => new Promise(requestAnimationFrame);
    const isDrawn = () => !document.querySelector(".curate .loading")
        && [...document.querySelectorAll(".curate img")].every((image) => image.complete);
    const before = key();
    window.timed = new Promise((resolve) => document.addEventListener("keyup", async (event) => {
        while (!key() || key() === before || !isDrawn()) await frame();
        await frame();
        resolve(performance.now() - window.pressedAt);
    }, { once: true }));
}"""


def _timed(page, title, key, pause):
    """The reviewer looks at each screen for `pause` seconds."""
    milliseconds = []
    for _ in range(PRESSES):
        browser.screen(page)
        time.sleep(pause)
        page.evaluate(_WATCH)
        page.keyboard.press(key)
        milliseconds.append(page.evaluate("window.timed"))
    last = time.perf_counter()
    browser.settled(page)
    median, ninth = np.percentile(milliseconds, [50, 90])
    saved = f"all saved {time.perf_counter() - last:.1f} s after the last"
    row(title, f"median {median:.0f} ms", f"9 in 10 within {ninth:.0f} ms", saved)


def time_keys(dataset, count):
    with browser.chromium() as page, browser.reviewing(dataset) as review:
        page.add_init_script(
            "addEventListener('keydown', (e) => window.pressedAt = e.timeStamp, true)"
        )
        page.goto(review.url)
        browser.screen(page)
        time.sleep(30 + count / 4000)  # The map of faces is drawn meanwhile.
        _timed(page, f"Enter on a sheet, {count:,} samples", "Enter", 1)
        browser.press(page, "l")
        browser.pick(page, "country")
        browser.pick(page, "")
        page.get_by_text("Which country?").wait_for()
        browser.screen(page)
        page.keyboard.type("Ghana\n")
        _timed(page, f"A label's key, {count:,} samples", "1", 0.5)
    steps = dataset.log()["step"].nunique()
    assert steps == 2 * PRESSES + 1, steps


def with_questions(work, count):
    """Sixty people each have a photo of somebody else."""
    synthetic.measured(work / "m", count, work / "raw")
    folders = [own for own in sorted(work.glob("raw/*")) if 5 <= len(list(own.iterdir())) <= 12]
    for home, wrong in zip(folders[:60], folders[60:120], strict=True):
        (file := next(home.iterdir())).rename(wrong / file.name)
    curate(work / "m", "ingest", work / "raw")
    return Dataset(work / "m")


def keys(work):
    for count in (13_000, 130_000):
        time_keys(with_questions(work / str(count), count), count)


def screens(work):
    files = made_up_scrape(subjects("lfw", 1), random.Random(0))
    with Bench(work / "bench").ingested(files) as (dataset, _), browser.app(dataset) as page:
        row(
            "Clearing a made-up scrape of 40 people",
            f"{browser.clear_questions(page)} screens",
            "",
            "",
        )
