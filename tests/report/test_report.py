import pytest

from benchmarks.populations import long_tailed
from curate import CurateError
from curate.domain.findings import Finding
from tests.browser import chromium
from tests.helpers import invented, write

MARKUP = "<img src=x onerror=document.title=1>$\\frac$"


def test_the_page_shows_labels_as_text_and_fetches_nothing(ds):
    ds.about(title=MARKUP)
    ds.set("team", MARKUP, where="subject contains 1")
    ds.set("team", "b", where="team is null")
    ds.evaluate("attribute", "team", by="team")
    ds.evaluate("identify", features="pixels", reduce="pca")
    file, fetched = ds.report()["out"], []
    with chromium() as page:
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(f"file://{file}")
        assert page.title() == page.inner_text("h1") == MARKUP
        assert "The audit found no leak" in page.inner_text(".verdict")
        assert (
            page.locator(".finding img").count() > 20
            and page.locator("img[alt=faces]").count() == 1
        )
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert [url for url in fetched if not url.startswith("data:")] == [f"file://{file}"]
        page.goto(f"file://{ds.report(images=False)['out']}")
        assert page.locator(".finding img, img[alt=faces]").count() == 0


def test_the_page_stays_small_at_100000_samples(tmp_path):
    rows = long_tailed(20_000, 0, least=4)
    dataset = invented(
        tmp_path, rows, [Finding("low_quality", 0.5, "Blurred.", f"i{n:015x}") for n in range(5000)]
    )
    assert len(rows) > 95_000 and dataset.report(images=False)["bytes"] < 30_000


def test_a_report_never_replaces_another_file(ds, tmp_path):
    with pytest.raises(CurateError, match="not a report"):
        ds.report(write(tmp_path, {"thesis.html": "years"}) / "thesis.html")
