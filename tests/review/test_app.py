"""The review in a real browser, by keyboard."""

import io
import os
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from curate import Dataset
from tests.browser import app, chromium, clear_questions, pick, press, reviewing, screen, settled
from tests.helpers import eventually, write

expect.set_options(timeout=60_000)


def stored(dataset, path, column):
    samples = pd.read_parquet(io.BytesIO((dataset.path / "samples.parquet").read_bytes()))
    samples = samples.set_index("path")
    return samples[column].astype(object).where(samples[column].notna(), None)[path]


def title(page, text):
    expect(page.locator(".curate h1").last).to_have_text(text)
    screen(page)


def open_person(page, name):
    press(page, "p", "/")
    page.keyboard.type(name)
    expect(page.locator(".people[aria-busy=false] [aria-selected=true] .name")).to_have_text(name)
    press(page, "Enter")
    title(page, name)


def test_every_kind_of_screen_is_settled_by_keyboard(messy):
    with app(messy, size=(1024, 700)) as page:
        title(page, "Refusals that match nobody")
        press(page, "Enter", "n")  # Nothing is proposed, so Enter does nothing.
        pick(page, "nicole kidman")
        title(page, "Are these one person?")
        press(page, "1")
        title(page, "s30")
        press(page, "Enter")
        expect(page.get_by_role("alert")).to_contain_text("Which group")
        press(page, "2", "Enter")
        title(page, "Unnamed 1")
        settled(page)
        assert [stored(messy, f"s30/{name}.png", "status") for name in (1, "star1")] == [
            "kept",
            "dropped",
        ]
        assert stored(messy, "s7/1.png", "subject") == "s41"
        assert stored(messy, "Nicole_Kidman/1.png", "consent") == "no"

        messy.set("age", 44, "s2/1.png")
        page.get_by_role("button", name=re.compile("^Undo: s30: .*drop 4 photos")).dblclick()
        title(page, "s30")
        assert stored(messy, "s30/star1.png", "status") == "kept"
        assert (stored(messy, "s2/1.png", "age"), stored(messy, "s7/1.png", "subject")) == (
            44,
            "s41",
        )
        press(page, "Shift+U")
        title(page, "Unnamed 1")
        press(page, "n")
        pick(page, "<b>Zoë</b>")
        title(page, "s4")
        assert stored(messy, "loose2.png", "subject") == "<b>Zoë</b>"

        press(page, "m")  # A name that nobody has is not taken by Enter alone.
        page.keyboard.type("s55")
        expect(page.get_by_role("option")).to_have_text([re.compile("A new person")])
        press(page, "Enter", "Escape")
        expect(page.locator(".tile.cursor .badge")).to_have_text("→ s5")
        press(page, "?")
        expect(page.get_by_role("dialog")).to_contain_text("Open the whole photo")
        press(page, "Escape")

        # Another tab starts here, and then goes its own way.
        other = page.context.new_page()
        other.goto(page.url)
        title(other, "s4")
        press(other, "]")
        title(other, "Conflicting labels")
        page.reload()
        title(page, "s4")
        expect(page.get_by_role("button", name="Undo: an unnamed person becomes")).to_be_visible()
        other.close()
        assert clear_questions(page) == 3

        open_person(page, "s15")
        page.locator("[data-tile][title='s15/pair.png']").click()
        press(page, "Space", "o")
        for key, left in (("2", 0.55), ("1", 0.05)):
            expect(page.locator(".whole-photo[aria-busy=false] .box kbd")).to_have_count(2)
            press(page, key)
            eventually(lambda left=left: abs(stored(messy, "s15/pair.png", "box_x") - left) < 0.08)
        press(page, "Escape", "l")
        pick(page, "country")
        pick(page, "")
        title(page, "Nicole_Kidman")
        for keys, following in [
            ("Ghana\n", "<b>Zoë</b>"),
            ("Chad\n", "s1"),
            ("1", "s10"),
            ("chad\n", "s12"),
        ]:
            page.keyboard.type(keys)
            title(page, following)
        expect(page.locator(".progress")).to_contain_text("4 of 23 labelled")
        settled(page)
        press(page, "Escape", "b", "s")  # The second key comes before the page has loaded.
        expect(page.get_by_role("dialog", name="Make a split")).to_be_visible()
    paths = ["Nicole_Kidman/1.png", "loose1.png", "s1/1.png", "s10/1.png", "s12/1.png"]
    assert [stored(messy, path, "country") for path in paths] == [
        "Ghana",
        "Chad",
        "Ghana",
        "Chad",
        None,
    ]
    assert messy.status()["to_review"] == 0


@pytest.mark.long
def test_what_shows_as_saved_survives_kill_9_and_a_failed_save_stops_the_reviewer(ds):
    with chromium() as page:
        with reviewing(ds) as review:
            page.goto(review.url)
            title(page, "Are these one person?")
            press(page, "Enter")
            title(page, "s4")
            settled(page)
            review.suspend()
            press(page, "Enter")
            expect(page.locator(".saving")).to_have_text("Saving 1…")
            for process in (*review.children(recursive=True), review):
                process.kill()
            review.wait()
        assert stored(ds, "s41/2.png", "subject") == "s7"
        expect(page.get_by_role("alertdialog")).to_contain_text("does not answer")
        expect(page.get_by_role("status").filter(has_text="Not saved")).to_be_visible()
        with reviewing(ds, port=review.port):
            # The dialog floats until FiftyOne's page reconnects, and misses a key while it moves.
            eventually(lambda: press(page, "r") or stored(ds, "s4/11.png", "subject") == "s5")
            expect(page.get_by_role("alertdialog")).to_have_count(0)
            page.reload()  # FiftyOne's page does not always reconnect to a restarted server.
            settled(page)


@pytest.mark.long
def test_edits_beside_the_grid_and_the_open_editor_are_all_kept(ds):
    mine = "import fiftyone.operators as foo"
    mine += "\nclass Mine(foo.Operator):\n    config = foo.OperatorConfig('mine', label='Mine')"
    mine += "\ndef register(p):\n    p.register(Mine)"
    write(
        os.environ["FIFTYONE_PLUGINS_DIR"],
        {"mine/fiftyone.yml": "name: mine\noperators: [mine]", "mine/__init__.py": mine},
    )
    with app(ds) as page:
        title(page, "Are these one person?")
        plugins = page.request.get(page.url.split("/datasets")[0] + "/plugins").json()["plugins"]
        assert "mine" in [plugin["name"] for plugin in plugins]
        press(page, "g")
        expect(page.locator("[data-cy=entry-counts]").first).to_have_text("9 samples")
        tile, path = page.locator("[data-cy=fo-grid] [data-cy=looker]").first, "s41/2.png"
        expect(tile.locator("canvas")).to_have_attribute("canvas-loaded", "true")
        tile.hover()
        tile.click(position={"x": 18, "y": 18})
        expect(page.locator("[data-cy=action-manage-selected]")).to_be_visible()
        press(page, "e")
        title(page, "Your selection")
        press(page, "x", "Enter")
        expect(tile).to_contain_text("dropped")
        ds.keep(path)
        expect(tile).not_to_contain_text("dropped")

        tile.click()
        page.locator("[data-cy=annotate]").click()
        modal = page.locator("[data-cy=modal]")
        for field in ("age", "subject", "tags"):
            modal.get_by_text(field, exact=True).click()
            expect(modal.locator("input:enabled:visible")).to_have_count(0)
        ds.set("tags", "terminal", path)
        press(page, "e")
        title(page, "Your selection")
        press(page, "e")
        pick(page, "age")
        page.keyboard.type("300")
        press(page, "Enter")
        expect(page.get_by_role("dialog")).to_contain_text("The age 300 is impossible")
        press(page, "Backspace", "Enter")
        eventually(lambda: stored(ds, path, "age") == 30)

        # The terminal's value arrives after the field was shown empty.
        press(page, "e")
        pick(page, "country")
        ds.set("country", "Chad", path)
        pick(page, "Mali")
        expect(page.get_by_role("alertdialog")).to_contain_text("changed elsewhere")
        press(page, "Escape", "e")
        pick(page, "note")
        pick(page, "second edit")
        settled(page)
        expect(modal).to_be_visible()
    kept = [stored(ds, path, label) for label in ("tags", "age", "country", "note")]
    assert kept == ["terminal", 30, "Chad", "second edit"]


@pytest.mark.timeout(600)
@pytest.mark.long
def test_a_real_scrape_is_cleared_by_keyboard(data, tmp_path):
    dataset = Dataset(tmp_path / "manifests")
    dataset.ingest(data / "scrape")
    proposed = dataset.findings("unusable_face")["sample_id"]
    with app(dataset, size=(1024, 700)) as page:
        assert 3 <= clear_questions(page) <= 6
    assert dataset.status()["to_review"] == 0
    assert set(dataset.samples.set_index("id").loc[proposed, "status"]) == {"dropped"}


@pytest.mark.long
def test_a_blind_review_asks_for_its_label_alone_and_the_next_review_is_whole(project):
    project.ds.set("eyes", "brown", subjects=["s1", "s2"])
    project.ds.set("eyes", "grey", subjects=["s3", "s4"])
    with app(project.ds, "--blind", "eyes", "--where", "subject in (s1, s3)") as page:
        for _ in range(2):
            key = screen(page)
            assert "is now" not in page.inner_text(".curate") and "Samples" not in page.inner_text(
                "body"
            )
            press(page, "1")
            expect(page.locator(f"[data-screen='{key}']")).to_have_count(0)
        settled(page)
        assert screen(page) is None
    opinions = project.ds.log().query("action == 'opinion'")
    assert sorted(zip(opinions["about"], opinions["new"], strict=True)) == [
        ("s1", "brown"),
        ("s3", "brown"),
    ]
    assert stored(project.ds, "s3/1.jpg", "eyes") == "grey"
    with app(project.ds) as page:
        expect(page.get_by_role("button", name="People")).to_be_visible()
