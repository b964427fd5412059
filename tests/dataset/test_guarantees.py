"""Guarantees of releases, exports and runs follow what is known now."""

import pandas as pd
import pytest

from curate import CurateError
from tests import archives
from tests.helpers import cli, placed, write
from tests.project import photo


def get_subjects_by_side(project):
    return placed(project.ds).groupby("split")["subject"].unique().map(sorted)


def add_reference(project, subjects, name="bench"):
    files = {f"{s}/{k}.jpg": photo(int(s[1:]), k) for s in subjects for k in (5, 6)}
    project.ds.ingest(write(project.root / name, files), reference=True)


def merge_across_sides(project):
    sides = get_subjects_by_side(project)
    project.ds.merge(sides["train"][0], sides["test"][0])


def move_photo_across_sides(project):
    sides = get_subjects_by_side(project)
    project.ds.set("subject", sides["test"][0], f"{sides['train'][0]}/1.jpg")


def add_matching_reference(project):
    add_reference(project, ["s3"])


def add_matching_reference_and_accept(project):
    add_reference(project, ["s3"])
    project.ds.accept(kind="shared_person")


def drop_subject_then_add_reference(project):
    project.ds.drop(subjects="s3")
    add_reference(project, ["s3"])


@pytest.mark.parametrize(
    "reveal_leak",
    [
        merge_across_sides,
        move_photo_across_sides,
        add_matching_reference,
        add_matching_reference_and_accept,
        drop_subject_then_add_reference,
    ],
)
def test_a_leak_found_after_a_release_fails_its_audit_and_stops_its_export(project, reveal_leak):
    dataset, out = project.ds, project.root / "out"
    dataset.release("v1")
    assert dataset.audit(release="v1")["verdict"] == "pass"
    reveal_leak(project)
    audit = dataset.audit(release="v1")
    assert audit["verdict"] == "leak"
    with pytest.raises(CurateError, match=r"has 1 leak(.|\n)*allow.leaks"):
        dataset.export(out, release="v1")
    result = dataset.export(out, release="v1", allow_leaks=True)
    assert result["leaks"] == [audit["leaks"][0]["evidence"]]
    card = (out / "README.md").read_text()
    assert result["leaks"][0] in card and "subject-disjoint" not in card + result["guarantee"]
    assert len(pd.read_parquet(out / "index.parquet")) == 24


def test_a_leaking_release_in_the_terminal_an_anonymised_card_and_a_run(project):
    project.ds.release("v1")
    merge_across_sides(project)
    options = ["--release", "v1", "--manifests", project.ds.path]
    assert "LEAK" in cli("audit", *options, code=1).stdout
    cli("export", project.root / "out", "--allow-leaks", "--anonymise", *options)
    card = (project.root / "out/README.md").read_text()
    assert "shared_subject: 1" in card and ".jpg" not in card
    assert "not free of leaks" in project.ds.evaluate("verify", release="v1")["guarantee"]
    project.ds.undo()
    assert project.ds.audit(release="v1")["verdict"] == "pass"
    with pytest.raises(CurateError, match="only to a release"):
        project.ds.export(project.root / "out", allow_leaks=True)


@pytest.mark.parametrize("damage", ["truncated archive", "unreadable subject"])
def test_a_reference_that_is_partly_unreadable_is_never_reported_as_checked(project, damage):
    project.ds.release("v1")
    photos = archives.photos((7, 8, 9, 3), (5, 6))
    if damage == "truncated archive":
        reference = archives.records(project.root / "bench.rec", photos)
        reference.write_bytes(reference.read_bytes()[: reference.stat().st_size // 2])
    else:
        files = archives.tree(photos) | {"3/5.jpg": b"damaged", "3/6.jpg": b"damaged too"}
        reference = write(project.root / "bench", files)
    project.ds.ingest(reference, reference=True)
    for options in ({}, {"whole": True}, {"release": "v1"}):
        result = project.ds.export(project.root / "out", **options)
        assert result["guarantee"].endswith("but not fully compared with its references")
        assert "not all be compared" in (project.root / "out/README.md").read_text()
    assert {project.ds.audit(release=name)["verdict"] for name in (None, "v1")} == {"incomplete"}


def test_a_run_is_stale_while_a_reference_excludes_some_of_its_samples(project):
    project.ds.evaluate("verify")
    add_reference(project, ["s7"], "unrelated")
    assert not project.ds.runs()[0]["stale"]
    add_reference(project, get_subjects_by_side(project)["test"][:1])
    assert "left out of splits" in project.ds.runs()[0]["stale_because"]
    project.ds.remove_source("bench")
    assert not project.ds.runs()[0]["stale"]


def test_a_run_is_stale_once_its_split_is_known_to_leak(project):
    write(project.raw, {f"alias/{k}.jpg": photo(3, k) for k in (5, 6, 7)})
    project.ingest()
    rejection = project.ds.reject(kind="same_person")["step"]
    for seed in range(20):
        project.ds.split(ratios="50/50", fresh=True, seed=seed)
        if placed(project.ds).query("subject in ('s3', 'alias')")["split"].nunique() == 2:
            break
    project.ds.evaluate("verify")
    assert not project.ds.runs()[0]["stale"]
    project.ds.undo(rejection)
    assert project.ds.runs()[0]["stale"]
