"""Copies of a dataset, and taking in each other's work."""

import os
import random
import shutil

import pandas as pd
import pytest

from curate import CurateError, Dataset
from curate.domain import consent
from curate.domain.findings import Finding
from curate.storage.manifests import Manifests
from tests.helpers import by_path, cli, everything, invented, write
from tests.project import photo
from tests.screens.test_panel import QUESTIONS, panel_of
from tests.weights import ROOT

CONFLICT = "decision_conflict"


class Colleague:
    """A dataset whose every call is made under one name."""

    def __init__(self, path, name):
        self.path, self.name, self._dataset = path, name, Dataset(path)

    def __getattr__(self, attribute):
        os.environ["CURATE_USER"] = self.name
        return getattr(self._dataset, attribute)

    def conflicts(self):
        return self.findings(CONFLICT, recheck=False)


@pytest.fixture(autouse=True)
def _own_name(monkeypatch):
    monkeypatch.setenv("CURATE_USER", "tester")


def copies(path, *names):
    return [Colleague(shutil.copytree(path, path.with_name(name)), name) for name in names]


def small(tmp_path, *names):
    """Five people with three samples each, `a0.jpg` to `e2.jpg`, and a few findings."""
    rows = [{"subject": who, "path": f"{who}{n}.jpg"} for who in "abcde" for n in range(3)]
    found = [
        Finding("same_person", 0.8, "Alike.", f"i{0:015x}", f"i{3:015x}", "pa", "pb"),
        Finding("wrong_subject", 0.8, "Odd.", f"i{6:015x}", None, "pc", "pd"),
        Finding("wrong_subject", 0.8, "Odd.", f"i{12:015x}", None, "pe"),
    ]
    rows = pd.DataFrame(rows).assign(box_w=0.5)
    return copies(invented(tmp_path / "first", rows, found).path, *names)


@pytest.fixture
def two(tmp_path):
    return small(tmp_path, "ama", "ben")


def state(dataset):
    manifests = Manifests(dataset.path)
    findings = manifests.read("findings").sort_values("id", ignore_index=True)
    return manifests.read("samples").to_csv(), findings.to_csv()


def one(dataset, kind, number=0):
    return dataset.findings(kind, recheck=False)["id"].sort_values().iloc[number]


def test_work_on_different_things_adds_up_with_its_authors(two):
    ama, ben = two
    ama.set("age", 30, "a0.jpg")
    ben.merge("d", "e")
    ben.reject(one(ben, "same_person"))
    theirs = everything(ben.path)
    assert ama.pull(ben.path)["steps"] == {"ben": 2}
    assert everything(ben.path) == theirs
    assert ama.pull(ben.path)["step"] is None
    ben.pull(ama.path)
    assert state(ama) == state(ben) and ama.conflicts().empty
    assert by_path(ama).loc["d0.jpg", "subject"] == "e" and by_path(ben).loc["a0.jpg", "age"] == 30
    log = ama.log().drop_duplicates("step")
    assert list(zip(log["who"], log["action"], strict=True)) == [
        ("ama", "set"),
        ("ben", "merge"),
        ("ben", "reject"),
        ("ama", "pull"),
    ]


def test_a_correction_of_what_was_pulled_is_no_conflict_whatever_the_watches_say(two, monkeypatch):
    ama, ben = two
    with monkeypatch.context() as patch:
        patch.setattr("curate.domain.decisions.now", lambda: "2099-01-01T00:00:00.000000+00:00")
        ama.set("age", 30, "a0.jpg")
    ben.pull(ama.path)
    ben.set("age", 31, "a0.jpg")
    assert ama.pull(ben.path)["conflicts"] == 0
    assert by_path(ama).loc["a0.jpg", "age"] == 31


CLASHES = {
    "label": (lambda d: d.set("age", 30, "a0.jpg"), lambda d: d.set("age", 40, "a0.jpg")),
    "person and photo": (
        lambda d: d.set("gender", "f", subjects="a"),
        lambda d: d.set("gender", "m", "a0.jpg"),
    ),
    "names": (
        lambda d: d.set("subject", "X", subjects="d"),
        lambda d: d.set("subject", "Y", subjects="d"),
    ),
    "merges": (lambda d: d.merge("d", "a"), lambda d: d.merge("d", "e")),
    "merge or not": (lambda d: d.merge("a", "b"), lambda d: d.reject(one(d, "same_person"))),
    "moves": (lambda d: d.set("subject", "b", "d1.jpg"), lambda d: d.set("subject", "e", "d1.jpg")),
    "drop or confirm": (lambda d: d.drop("d1.jpg"), lambda d: d.confirm("d1.jpg")),
    "drop or move": (lambda d: d.drop("d1.jpg"), lambda d: d.set("subject", "e", "d1.jpg")),
    "verdicts": (
        lambda d: d.accept(d.findings("wrong_subject", subjects="c", recheck=False)),
        lambda d: d.reject(d.findings("wrong_subject", subjects="c", recheck=False)),
    ),
}


@pytest.mark.parametrize("name", CLASHES)
def test_a_conflict_asks_once_and_the_answer_leaves_what_its_author_had(two, name):
    ama, ben = two
    for act, dataset in zip(CLASHES[name], two, strict=True):
        act(dataset)
    columns = ["subject", "status", "age", "gender"]
    alone = {d.name: by_path(d).loc[["a0.jpg", "b0.jpg", "c0.jpg", "d1.jpg"], columns] for d in two}
    assert ama.pull(ben.path)["conflicts"] == ben.pull(ama.path)["conflicts"] == 1
    assert state(ama) == state(ben)
    for chosen in ("ama", "ben"):
        ama.accept(ama.conflicts(), value=chosen)
        assert by_path(ama).loc[alone[chosen].index, columns].equals(alone[chosen])
        assert ama.conflicts().empty
        ama.undo()
    ama.accept(ama.conflicts(), value=2)
    assert ben.pull(ama.path)["conflicts"] == 0


def test_the_same_decision_twice_asks_nothing_and_opposite_answers_ask_again(two):
    ama, ben = two
    for dataset, age in zip(two, (30, 40), strict=True):
        dataset.drop("b1.jpg")
        dataset.merge("d", "e")
        dataset.set("age", age, "a0.jpg")
    ama.pull(ben.path), ben.pull(ama.path)
    for dataset in two:
        dataset.accept(dataset.conflicts(), value=dataset.name)
    assert ama.pull(ben.path)["conflicts"] == 1
    assert "(1) ama: set it to 30. (2) ben: set it to 40." in ama.conflicts()["reason"].iloc[0]


def test_the_review_asks_about_a_conflict_and_the_photo_is_held_out_meanwhile(project):
    ama, ben = copies(project.ds.path, "ama", "ben")
    ama.set("subject", "s2", "s1/1.jpg")
    ben.confirm("s1/1.jpg")
    ama.pull(ben.path)
    assert ama.status()["held_out"] == {"an open finding": 1}
    panel = panel_of(ama)
    screen = panel.screen(QUESTIONS, f"finding:{ama.conflicts()['id'].iloc[0]}")
    assert [own["text"] for own in screen["options"]] == [
        "ama: file it under s2",
        "ben: file it under s1",
    ]
    panel.save([{"type": "choice", "key": screen["key"], "choice": screen["options"][1]}])
    assert by_path(ama).loc["s1/1.jpg", "subject"] == "s1"


def test_one_undo_takes_a_pull_back_in_this_copy_only(two):
    ama, ben = two
    ama.set("age", 30, "a0.jpg")
    ben.pull(ama.path)
    ben.undo(1)
    ben.drop("b0.jpg")
    ben.set("consent", "no", subjects="c")
    before = state(ama)
    ama.pull(ben.path)
    pulled = state(ama)
    assert ama.undo()["no_longer_refused"] == 3
    assert state(ama) == before != pulled
    assert ben.pull(ama.path)["step"] is None
    ama.pull(ben.path)
    assert state(ama) == pulled == state(ben)


def test_a_refusal_wins_over_a_later_yes_and_follows_a_photo_that_was_moved_meanwhile(two):
    ama, ben = two
    ama.set("consent", "withdrawn", subjects="a")
    ben.set("consent", "yes", subjects="a")
    ben.set("subject", "d", "a1.jpg")
    (untouched,) = copies(ama.path, "earlier")
    ama.pull(ben.path), ben.pull(untouched.path)
    assert state(ama) == state(ben) and ama.conflicts().empty
    assert list(by_path(ben).index[consent.refused(by_path(ben))]) == ["a0.jpg", "a1.jpg", "a2.jpg"]


def test_a_refusal_in_their_sheet_comes_too_and_outlasts_an_ingest(project):
    (ben,) = copies(project.ds.path, "ben")
    ben.ingest(project.raw, labels=project.sheet("subject,consent\ns2,no\n"))
    assert project.ds.pull(ben.path)["refused"] == 4
    assert project.ds.undo()["no_longer_refused"] == 4
    project.ds.pull(ben.path)
    project.add({"s2/5.jpg": photo(2, 5)})
    assert 2 not in project.exported()


def test_decisions_wait_for_a_batch_and_refusals_reach_it_under_any_name(project):
    (ben,) = copies(project.ds.path, "ben")
    batch = write(
        project.root / "batch",
        {f"{n}/{k}.jpg": photo(p, k) for n, p in (("Kojo", 7), ("Efua", 8)) for k in (1, 2)},
    )
    ben.ingest(batch)
    ben.set("age", 50, "Kojo/1.jpg")
    ben.set("consent", "no", subjects="Efua")
    assert project.ds.pull(ben.path)["waiting"] == {"batch": 3}
    (other,) = copies(project.ds.path, "other")
    project.ds.ingest(batch)
    assert project.samples().loc["Kojo/1.jpg", "age"] == 50
    other.ingest(batch, source="mine")
    assert set(other.samples.query("consent == 'no'")["subject"]) == {"Efua"}


def test_forgetting_reaches_the_other_copy_after_asking_and_no_pull_brings_them_back(project):
    project.move("s3", "Zanele")
    project.ingest()
    ama, ben = copies(project.ds.path, "ama", "ben")
    ben.set("note", "only-hers", subjects="Zanele")
    ben.set("age", 20, "s1/1.jpg")
    ama.forget("Zanele", confirm=True)
    ama.pull(ben.path)
    assert "Zanele" not in everything(ama.path) and "only-hers" not in everything(ama.path)
    assert "Add --yes" in cli("pull", ama.path, "--manifests", ben.path, code=2).stderr
    assert ben.pull(ama.path, dry_run=True)["erasure"]["names"] == ["Zanele", "s3"]
    assert ben.pull(ama.path, erase=True)["erasure"]["erased"]
    ben.undo()
    ben.ingest(project.raw)
    assert "Zanele" not in everything(ben.path) and len(ben.samples) == 20
    assert by_path(ama).loc["s1/1.jpg", "age"] == 20 and ben.verify()["ok"]


def test_somebody_who_was_forgotten_before_we_had_them_stays_out(project):
    (ben,) = copies(project.ds.path, "ben")
    write(project.raw, {f"s7/{k}.jpg": photo(7, k) for k in (1, 2)})
    ben.ingest(project.raw)
    ben.forget("s7", confirm=True)
    project.ds.pull(ben.path)
    assert project.ingest()["passed_over"] == {"files of forgotten people": 2}


def test_copies_made_under_format_1_are_read_and_left_in_it(tmp_path):
    fixture = next((ROOT / "tests/fixtures/format-1-decided").rglob("curate.json")).parent
    ours, theirs = (Dataset(shutil.copytree(fixture, tmp_path / name)) for name in "ab")
    stored = (theirs.path / "decisions.parquet").read_bytes()
    assert ours.pull(theirs.path)["step"] is None
    # As if we had been given the copy before its last step.
    log = Manifests(ours.path).read("decisions")
    Manifests(ours.path).update(decisions=log[log["step"] < log["step"].max()])
    assert sum(ours.pull(theirs.path)["steps"].values()) == 1
    assert (theirs.path / "decisions.parquet").read_bytes() == stored
    assert ours.samples.equals(theirs.samples)


def test_what_is_no_copy_is_refused(two, project, tmp_path):
    for other, words in (
        (tmp_path, "not a manifests"),
        (two[0].path, "is this dataset"),
        (project.root, "no sample in common"),
    ):
        with pytest.raises(CurateError, match=words):
            two[0].pull(other)


def _any_decision(dataset, rng):
    samples = dataset.samples
    path, (person, other) = (
        rng.choice(list(samples["path"])),
        rng.choices(list(samples["subject_id"]), k=2),
    )
    found = dataset.findings(recheck=False)
    finding = rng.choice(list(found["id"]) or ["none"])
    own = dataset.log().query("action not in ('undo', 'overrule') and not undone")["step"]
    act = rng.choice(
        [
            lambda: dataset.set("age", rng.randrange(20, 23), path),
            lambda: dataset.set("gender", rng.choice("mf"), subjects=person),
            lambda: dataset.set("subject", other, path),
            lambda: dataset.set("subject", rng.choice("XY"), subjects=person),
            lambda: dataset.set("consent", rng.choice(["no", "yes"]), subjects=person),
            lambda: dataset.merge(person, other),
            lambda: dataset.drop(path),
            lambda: dataset.keep(path),
            lambda: dataset.confirm(path),
            lambda: dataset.reject(finding),
            lambda: dataset.accept(finding, value=rng.choice([None, 1, 2])),
            lambda: dataset.undo(int(rng.choice(list(own) or [0]))),
        ]
    )
    try:
        return {row["step_id"] for row in act()["decisions"] if row["action"] != "undo"}
    except CurateError:
        return set()


@pytest.mark.parametrize("seed", range(int(os.environ.get("CURATE_TEST_PULLS", 3))))
def test_pulls_among_three_copies_converge_and_lose_no_decision(tmp_path, seed):
    rng, everybody, made = random.Random(seed), small(tmp_path, "ama", "ben", "cy"), {}
    for _ in range(30):
        ours, theirs = rng.sample(everybody, 2)
        if rng.random() < 0.25:
            ours.pull(theirs.path)
        else:
            made |= dict.fromkeys(_any_decision(ours, rng), ours.name)

    first, second = everybody[:2]
    (before,) = copies(first.path, "before")
    first.pull(second.path), second.pull(before.path)
    assert first.samples.equals(second.samples)

    for _ in range(2):
        for ours in rng.sample(everybody, 3):
            for theirs in everybody:
                if theirs is not ours:
                    ours.pull(theirs.path)
    for dataset in everybody:
        assert state(dataset) == state(first)
        assert dataset.pull(before.path)["step"] is None
        log = dataset.log()
        assert made.items() <= dict(zip(log["step_id"], log["who"], strict=True)).items()
        # Each stands, unless somebody took it back.
        taken_back = {*log["undone_step_id"], *log["overruled"].str[:16]}
        assert set(made) & set(log.loc[log["undone"], "step_id"]) <= taken_back


@pytest.mark.parametrize("merge", [("Zanele", "s4"), ("s4", "Zanele")])
def test_an_erasure_takes_the_whole_person_whichever_name_a_merge_kept(project, merge):
    project.move("s3", "Zanele")
    project.ingest()
    ama, ben = copies(project.ds.path, "ama", "ben")
    ama.merge(*merge)
    ama.set("consent", "no", subjects=merge[1])
    ben.forget("Zanele", confirm=True)
    assert ben.pull(ama.path)["refused"] == 4
    assert ama.pull(ben.path, erase=True)["erasure"]["samples"] == 8
    assert "Zanele" not in everything(ama.path) + everything(ben.path)


def test_undoing_a_join_holds_against_the_same_join_in_another_copy(project):
    ama, ben = copies(project.ds.path, "ama", "ben")
    batch = write(
        project.root / "batch", {f"s{n}/{k}.jpg": photo(n, k) for n in (1, 7) for k in (5, 6)}
    )
    assert ama.ingest(batch)["joined"] and ben.ingest(batch)["joined"]
    ama.undo()
    ama.pull(ben.path), ben.pull(ama.path)
    assert len(ama.people("subject = s1")) == len(ben.people("subject = s1")) == 2


def test_a_corrected_row_closes_its_finding_in_the_copies_that_pulled_it(project):
    (ben,) = copies(project.ds.path, "ben")
    ben.ingest(project.raw, labels=project.sheet("subject,consent\nss2,no\n"))
    project.ds.pull(ben.path)
    assert len(project.ds.findings("unmatched_refusal")) == 1
    project.sheet("subject,consent\ns2,no\n")
    ben.status()
    assert project.ds.pull(ben.path)["refused"] == 4
    assert project.ds.findings("unmatched_refusal").empty


def test_a_colleagues_table_needs_their_decisions_and_then_gives_only_its_edits(two, tmp_path):
    (ama, ben), file = two, tmp_path / "people.csv"
    ama.set("gender", "m", subjects=["a", "b"])
    ama.set("gender", "f", subjects="c")
    ama.people(out=file)
    table = pd.read_csv(file)
    table.assign(glasses=["yes", *[None] * 4], subject=[*"abcd", "Eve"]).to_csv(file, index=False)
    with pytest.raises(CurateError, match="Pull that copy first"):
        ben.import_labels(file)
    ben.pull(ama.path)
    ben.set("gender", "f", subjects="a")
    ben.merge("b", "c")
    changes = ben.import_labels(file)["changes"]
    assert {(cell["about"], cell["new"]) for cell in changes} == {("a", "yes"), ("e", "Eve")}
