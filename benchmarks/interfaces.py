"""Each feature from Python and in the App, on a small and a large dataset."""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from playwright.sync_api import Page, expect

from benchmarks import reviewing
from benchmarks.timing import row
from curate import Dataset
from tests import browser

SIZES = (13_000, 130_000)
expect.set_options(timeout=60_000)


class Watch(dict[str, float]):
    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self[name] = time.perf_counter() - start


def _show(small: Watch, large: Watch) -> None:
    for name, seconds in large.items():
        row(f"{name}, 130,000 samples", f"{seconds:.2f} s", f"13,000: {small[name]:.2f} s", "")


def _calls(ds: Dataset, work: Path) -> Watch:
    photo, watch = ds.samples.query("subject == 'p7'")["path"].iloc[0], Watch()
    for name, call in {
        "status": ds.status,
        "findings": ds.findings,
        "people": ds.people,
        "split": ds.split,
        "set": lambda: ds.set("age", 30, subjects="p7"),
        "undo": ds.undo,
        "merge": lambda: ds.merge("p20", "p21"),
        "status, after a merge": ds.status,
        "confirm": lambda: ds.confirm(photo),
        "status, after that": ds.status,
        "similar": lambda: ds.similar(photo),
        "turn": lambda: ds.turn(photo, 90),
        "status, after a turn": ds.status,
        "split, again": ds.split,
        "audit": ds.audit,
        "evaluate": lambda: ds.evaluate("verify", name="a"),
        "compare": lambda: ds.compare("a", "a"),
        "export": lambda: ds.export(work / "out"),
        "report": ds.report,
        "release": lambda: ds.release("v1"),
        "verify": ds.verify,
        "forget": lambda: ds.forget("p9", confirm=True),
    }.items():
        with watch(f"`{name}`"):
            call()
    return watch


def _until(page: Page, selector: str) -> None:
    """Playwright's own waiting looks only twice a second."""
    end = time.monotonic() + 60
    while not page.locator(selector).count():
        assert time.monotonic() < end, selector
        time.sleep(0.02)


def _job(page: Page, key: str, **fields: str) -> None:
    assert "Done" in (said := browser.start_job(page, key, **fields)), said


def _people(page: Page, watch: Watch) -> None:
    with watch("The list of people"):
        browser.press(page, "p")
        _until(page, ".people[aria-busy=false] li")
    with watch("Finding a person"):
        browser.press(page, "/")
        page.keyboard.type("p321")
        _until(page, ".people[aria-busy=false] [aria-selected=true] .name:text-is('p321')")
    with watch("Opening them"):
        browser.press(page, "Enter")
        _until(page, ".curate h1:text-is('p321')")
        browser.screen(page)
    with watch("A whole photo with its faces"):
        browser.press(page, "o")
        _until(page, ".whole-photo[aria-busy=false] .box")
    with watch("Dropping a photo, until it is saved"):
        browser.press(page, "Escape", "x", "Enter")
        _until(page, ".curate button.step:enabled")
        browser.settled(page)
    with watch("Undoing that"):
        browser.press(page, "u")
        _until(page, ".curate button.step:has-text('Redo')")
        browser.screen(page)


def _baselines(page: Page, watch: Watch, work: Path) -> None:
    with watch("The Baselines page"):
        browser.press(page, "b")
        _until(page, ":text('There is no run yet')")
    with watch("A split"):
        _job(page, "s")
    with watch("A verification run, until its figures show"):
        _job(page, "r", task="verify", name="mine")
        _until(page, ".run .tables table")
    with watch("An export"):
        _job(page, "e", folder=str(work / "out"))


def _app(ds: Dataset, work: Path) -> Watch:
    watch = Watch()
    for visit in ("The first review", "A later review"):
        with browser.chromium() as page, ExitStack() as review:
            with watch(f"{visit}, until its first screen"):
                page.goto(review.enter_context(browser.reviewing(ds)).url)
                browser.screen(page)
            if visit == "The first review":
                time.sleep(20 + len(ds.samples) / 4000)  # The map of faces is drawn meanwhile.
                _people(page, watch)
                with watch("The person in the grid"):
                    browser.press(page, "g")
                    _until(page, "[data-cy=fo-grid] canvas[canvas-loaded=true]")
                browser.press(page, "g")
                browser.screen(page)
                _baselines(page, watch, work)
            with watch("Ending the review"):
                review.close()
    return watch


def interfaces(work: Path) -> None:
    calls, visits = [], []
    for count in SIZES:
        ds = reviewing.with_questions(own := work / str(count), count)
        calls.append(_calls(Dataset(shutil.copytree(ds.path, own / "copy")), own))
        shutil.rmtree(own / "out")
        visits.append(_app(ds, own))
    _show(*calls)
    _show(*visits)
