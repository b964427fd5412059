"""Shares of a review, second opinions, and tables that come back."""

import json

import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from curate import CurateError
from curate.dataset.panel import Panel
from curate.report.agreement import kappa
from curate.screens.share import Share
from curate.storage.manifests import Manifests
from tests.helpers import by_path, invented


def panel_for(dataset, where=None, blind=None):
    return Panel(Manifests(dataset.path), None, Share.of(dataset.samples, where, blind))


def test_a_share_has_only_its_questions_people_and_labels(messy):
    questions = {"through": "questions"}
    name = messy.findings("wrong_subject")["subject"].iloc[0]
    everything, share = panel_for(messy), panel_for(messy, f"subject = '{name}'")
    assert (
        0
        < share.screens(questions, None, 0, [])["total"]
        < everything.screens(questions, None, 0, [])["total"]
    )
    assert [own["name"] for own in share.people("", "", 0, 50)["people"]] == [name]
    assert share.people("s", "", 0, 50)["total"] == everything.people("s", "", 0, 50)["total"]
    assert (
        share.screens({"through": "labels", "label": "hat", "whole": True}, None, 0, [])["total"]
        == 1
    )
    with pytest.raises(CurateError, match="No sample fits"):
        panel_for(messy, "age > 500")


def test_a_blind_review_shows_no_value_changes_none_and_gives_the_agreement(project, monkeypatch):
    rows = "".join(f"s{n}/{k}.jpg,{70 + n + k}\n" for n in range(1, 7) for k in range(1, 5))
    project.ingest(labels=project.sheet("file,age\n" + rows))
    before = project.ds.samples
    monkeypatch.setenv("CURATE_USER", "ben")
    panel, ages = (
        panel_for(project.ds, "subject = s1", "age"),
        {"through": "labels", "label": "age"},
    )
    screens = panel.screens(ages, None, 0, [])["screens"]
    shown = json.dumps([screens, panel.photo(screens[0]["key"]), panel.people("", "", 0, 9)])
    assert len(screens) == 4 and not any(
        word in shown for word in ("elderly", "age 7", '"7', ".jpg")
    )
    assert all(panel.pictures([screens[0]["groups"][0]["tiles"][0]["picture"]]).values())
    paths = before.set_index("id")["path"]
    shuffled, screens = screens, sorted(screens, key=lambda screen: paths[screen["key"]])
    assert shuffled != screens
    answers = [
        {
            "type": "label",
            "label": "age",
            "value": age,
            "whole": False,
            "ids": [screen["key"]],
            "shown": "",
        }
        for screen, age in zip(screens, ("72", "75", "70"), strict=False)
    ]
    assert panel.save(answers)["refusal"] is None
    assert "is blind" in panel.save([{**answers[0], "label": "gender"}])["refusal"]
    assert panel.screens(ages, None, 0, [])["left"] == 1
    assert project.ds.samples.equals(before)

    found = project.ds.agreement("age")
    assert (found["items"], found["blind"], found["kappa"], found["mean_difference"]) == (
        3,
        3,
        None,
        2,
    )
    assert found["disagreements"][0] | {"id": ""} == {
        "about": "s1/2.jpg",
        "id": "",
        "values": {"names and sheets": "73", "ben": "75"},
        "now": "73",
    }
    project.export()
    assert "The mean difference is 2.0." in (project.root / "out/README.md").read_text()


def test_kappa_is_cohens_for_two_and_a_later_change_of_mind_does_not_raise_it(
    tmp_path, monkeypatch
):
    dataset = invented(tmp_path, [{"subject": str(n)} for n in range(6)])
    said = {"ama": "aabbcc", "ben": "abbbca"}
    with pytest.raises(CurateError, match="from two people"):
        dataset.agreement("kind")
    for who, values in said.items():
        monkeypatch.setenv("CURATE_USER", who)
        for value in "abc":
            dataset.set("kind", value, subjects=[str(n) for n in range(6) if values[n] == value])
    dataset.set("kind", "a", subjects="1")
    found = dataset.agreement("kind")
    assert (found["unit"], found["method"], len(found["disagreements"])) == ("person", "Cohen's", 2)
    assert found["kappa"] == pytest.approx(cohen_kappa_score(*map(list, said.values())))


def test_fleiss_kappa_of_three_raters():
    # Agreement is (1 + 1/3 + 1/3 + 1) / 4, and chance (1/2)² + (1/2)².
    ratings = ["aaa", "aab", "abb", "bbb"]
    rows = [(item, who, value) for item, own in enumerate(ratings) for who, value in enumerate(own)]
    assert kappa(pd.DataFrame(rows, columns=["item", "who", "value"])) == pytest.approx(1 / 3)


@pytest.mark.parametrize("table", ["export", "samples"])
def test_an_import_applies_only_what_was_edited_since_we_wrote_the_table(project, table):
    ds, file = project.ds, project.root / "edited.csv"
    ds.set("age", 30, where="subject in (s1, s2, s3, s4, s5, s6)")
    ds.export(project.root / "out", format="csv", whole=True)
    rows = ds.samples if table == "samples" else pd.read_csv(project.root / "out/train.csv")
    ds.set("age", 31, "s1/1.jpg")
    ds.drop("s2/1.jpg")
    ds.set("subject", "Ama", subjects="s3")
    rows.assign(age=rows["age"].mask(rows["path"] == "s4/1.jpg", 35)).to_csv(file, index=False)

    before, planned = ds.samples, ds.import_labels(file, dry_run=True)
    assert planned["changes"] == [{"about": "s4/1.jpg", "field": "age", "old": "30", "new": "35"}]
    assert ds.samples.equals(before)
    assert len(ds.import_labels(file)["decisions"]) == 1
    now = by_path(ds)
    assert (
        now.at["s1/1.jpg", "age"],
        now.at["s2/1.jpg", "status"],
        now.at["s3/1.jpg", "subject"],
    ) == (31, "dropped", "Ama")
    ds.import_labels(file, all_cells=True)
    assert by_path(ds).at["s1/1.jpg", "age"] == 30


def test_the_list_of_people_comes_back_with_its_edits_and_may_restore_an_old_value(project):
    ds, file = project.ds, project.root / "people.csv"
    ds.set("country", "Ghana", subjects=["s1", "s2"])
    ds.set("country", "=Kenya", subjects=["s1", "s3"])
    ds.set("age", 20, "s1/1.jpg"), ds.set("age", 44, "s1/2.jpg"), ds.drop("s1/3.jpg")
    (row,) = ds.people("age > 40").to_dict("records")
    assert [row[name] for name in ("subject", "photos", "youngest", "oldest", "country")] == [
        "s1",
        3,
        20,
        44,
        "=Kenya",
    ]
    ds.people(out=file)
    assert ds.import_labels(file)["step"] is None
    ds.set("country", "Egypt", subjects="s2")
    file.write_text(file.read_text("utf-8").replace("'=Kenya", "Ghana", 1), "utf-8")
    ds.import_labels(file)
    assert list(ds.people()["country"].head(3)) == ["Ghana", "Egypt", "=Kenya"]
    with pytest.raises(CurateError, match="exists"):
        ds.people(out=file)
