"""Publishing links in place of photos, and rebuilding from them."""

import io
import json

import pandas as pd
import pytest
import yaml
from PIL import Image, ImageOps

from curate import CurateError, Dataset
from tests.helpers import cli, encoded, write
from tests.project import photo


@pytest.fixture
def links(project):
    rows = "".join(f"{path},https://example.org/{path}\n" for path in project.samples().index)
    project.ingest(labels=project.sheet("file,source_url\n" + rows))
    project.ds.export(project.root / "links", format="links")
    return project.root / "links"


def test_the_same_splits_come_from_files_that_were_renamed_re_encoded_or_padded(project, links):
    assert {file.suffix for file in links.iterdir()} <= {".parquet", ".md", ".json", ""}
    table = pd.read_parquet(links / "index.parquet").set_index("path")
    files = {f"{path.replace('/', '-')}": (project.raw / path).read_bytes() for path in table.index}

    def opened(name):
        return Image.open(io.BytesIO(files.pop(name)))

    def fetched_for(path, data):
        return {
            f"000/{path[1]}.jpg": data,
            f"000/{path[1]}.json": json.dumps({"url": f"https://example.org/{path}"}),
        }

    files["elsewhere.webp"] = encoded(opened("s1-1.jpg").resize((104, 126)), "WEBP", quality=70)
    files |= fetched_for(
        "s2/1.jpg", encoded(ImageOps.pad(opened("s2-1.jpg"), (256, 256), color=255))
    )
    files |= fetched_for("s3/1.jpg", encoded(opened("s3-1.jpg").rotate(90, expand=True)))
    files |= fetched_for("s4/1.jpg", photo(4, 6)) | fetched_for("s5/1.jpg", b"<html>Gone</html>")
    for name in ("s4-1.jpg", "s5-1.jpg", "s6-1.jpg"):
        del files[name]

    out = project.root / "again"
    result = Dataset(project.root / "none").rebuild(links, write(project.root / "got", files), out)
    assert sum(side["re-encoded"] for side in result["sides"].values()) == 3
    assert sorted(row["file"] for row in result["replaced"]) == ["000/4.jpg", "000/5.jpg"]
    assert [row["source_url"] for row in result["missing"]] == ["https://example.org/s6/1.jpg"]
    again, same = (
        pd.read_parquet(out / "index.parquet").set_index("path"),
        ["id", "label", "split", "subject"],
    )
    assert len(again) == 21 and again[same].equals(table.loc[again.index, same])
    assert again.at["s2/1.jpg", "box_w"] == pytest.approx(
        table.at["s2/1.jpg", "box_w"] * 138 / 168, abs=0.01
    )
    assert Image.open(out / again.at["s3/1.jpg", "file_name"]).size == (138, 168)
    assert not (project.root / "none").exists()
    assert (
        "Missing:"
        in cli("rebuild", links, project.root / "got", out, "--crop", "aligned", code=1).stdout
    )


def test_a_table_cannot_write_outside_the_folder(project, links):
    table = pd.read_parquet(links / "index.parquet")
    table.assign(subject_id="../../x").to_parquet(project.root / "bad.parquet")
    with pytest.raises(CurateError, match="never writes"):
        project.ds.rebuild(project.root / "bad.parquet", project.raw, project.root / "again")


def test_links_need_urls_and_cannot_be_anonymous(project):
    for options, words in (({}, "No sample has a source_url"), ({"anonymise": True}, "tells who")):
        with pytest.raises(CurateError, match=words):
            project.ds.export(project.root / "out", format="links", **options)


def test_the_card_has_front_matter_and_croissant_the_shards_version_and_date(project):
    project.ds.about(title="A: #1\n---", licence="CC BY-NC 4.0")
    project.ds.release("v2.1")
    project.ds.export(out := project.root / "out", format="webdataset", release="v2.1")
    front = yaml.safe_load((out / "README.md").read_text().split("\n---\n")[0])
    assert (front["pretty_name"], front["license"]) == ("A: #1\n---", "cc-by-nc-4.0")
    assert all(list(out.glob(own["path"])) for own in front["configs"][0]["data_files"])
    described = json.loads((out / "croissant.json").read_text())
    assert described["version"] == "2.1.0" and pd.Timestamp(described["datePublished"])
    assert {file.name for file in out.glob("*.tar")} < {
        own["@id"] for own in described["distribution"]
    }
