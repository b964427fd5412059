"""A real review and a real browser."""

import shutil
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from curate.review.mongodb import free_port
from tests.helpers import CURATE, eventually


@contextmanager
def chromium(size=(1500, 900)):
    program = shutil.which("chromium") or pytest.skip("Needs chromium on the PATH.")
    options = [
        "--use-angle=swiftshader",
        "--enable-unsafe-swiftshader",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=options)
        context = browser.new_context(viewport={"width": size[0], "height": size[1]})
        context.set_default_timeout(60_000)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error.stack or ""))
        yield page
        assert not [error for error in errors if "/plugins/curate/" in error]


@contextmanager
def reviewing(dataset, *words, port=None):
    """Yields the process, with its `url`. Afterwards nothing of it may be left running."""
    port, log = port or free_port(), dataset.path.with_name(f"{dataset.path.name}.log")
    command = [
        *CURATE,
        "review",
        "--no-browser",
        "--port",
        str(port),
        "--manifests",
        dataset.path,
        *words,
    ]
    process = psutil.Popen(command, stdout=log.open("w"), stderr=subprocess.STDOUT)
    try:
        eventually(lambda: "is open at" in log.read_text() or process.poll() is not None, 120)
        assert process.poll() is None, log.read_text()
        process.url, process.said, family = (
            f"http://localhost:{port}",
            log.read_text,
            process.children(recursive=True),
        )
        process.port = port
        yield process
    finally:
        if process.poll() is None:
            process.send_signal(signal.SIGINT)
            process.wait(60)
    assert "Traceback" not in log.read_text(), log.read_text()
    eventually(
        lambda: all(not child.is_running() or child.status() == "zombie" for child in family)
    )


@contextmanager
def app(dataset, *words, size=(1500, 900)):
    with chromium(size) as page, reviewing(dataset, *words) as process:
        page.goto(process.url)
        yield page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def pick(page, text, *keys):
    expect(page.locator(".dialog input")).to_have_value("")
    asked = page.get_by_role("dialog").get_attribute("aria-label")
    page.keyboard.type(text)
    press(page, *keys, "Enter")
    expect(page.get_by_role("dialog", name=asked, exact=True)).to_have_count(0)


def screen(page):
    """The key of the screen in view, once it can be settled; None when the round is over."""
    ready = ".curate .page[aria-busy=false]:not(:has(.loading)), .curate .ending.over"
    return page.locator(ready).get_attribute("data-screen")


def settled(page):
    expect(page.locator(".curate .saving")).to_have_text("All saved", timeout=60_000)


def clear_questions(page):
    """Take what is proposed, or else the first group. Returns the number of screens."""
    count = 0
    while key := screen(page):
        count += 1
        if page.locator("[data-outcome=ask]").count():
            press(page, "1")
        while page.locator(f"[data-screen='{key}']").count():  # Enter scrolls before it settles.
            press(page, "Enter")
            page.wait_for_timeout(100)
    settled(page)
    return count


def start_job(page, key, **fields):
    press(page, key)
    expect(page.locator(".curate form :focus")).to_be_visible()
    for name, value in fields.items():
        field = page.locator(f".curate form [name={name}]")
        is_choice = field.evaluate("own => own.tagName") == "SELECT"
        field.select_option(value) if is_choice else field.fill(value)
    press(page, "Enter")
    expect(page.locator(".job[aria-busy=true] progress")).to_be_visible()
    expect(page.locator(".job[aria-busy=false]")).to_be_visible(timeout=180_000)
    return page.locator(".job").inner_text()
