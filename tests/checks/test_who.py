"""Who is in a folder: co-stars, strangers, children, hard faces, and how many questions they make."""

import json

import numpy as np
import pytest
from PIL import Image, ImageFilter

from curate import CurateError, Dataset
from curate.analysis.exact import unit
from curate.analysis.folder import Verdict, judge
from curate.analysis.thresholds import Thresholds
from curate.vision.orl import orl
from tests.helpers import cli, cli_json, encoded, placed
from tests.project import photo

USUAL = Thresholds(0.23, 0.39, 0.0, 0.3)


def faces(rng, count, person=None, likeness=0.65):
    """Embeddings of one person, any two of which have about this cosine."""
    person = unit(rng.normal(size=512)) if person is None else person
    return unit(
        likeness**0.5 * person + (1 - likeness) ** 0.5 * unit(rng.normal(size=(count, 512)))
    )


def judged(*groups, ages=np.nan, clear=True, confirmed=()):
    vectors = np.vstack(groups)
    count = len(vectors)
    ages, clear = (
        np.broadcast_to(np.float32(ages), count),
        np.broadcast_to(np.float32(clear), count),
    )
    return judge(vectors, clear, ages, np.isin(np.arange(count), confirmed), True, USUAL)


@pytest.mark.parametrize("seed", range(20))
def test_whoever_is_confirmed_is_the_person_in_any_mixed_folder(seed):
    rng = np.random.default_rng(seed)
    sizes = [rng.integers(3, 9), rng.integers(3, 20), *[1] * rng.integers(0, 25)]
    who = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    vectors = np.zeros((len(who), 512), np.float32)
    for person, size in enumerate(sizes):
        vectors[who == person] = faces(rng, size)
    folder = judged(vectors)
    assert (folder.verdicts == Verdict.MIXED).all()
    assert sorted(who[group].tolist() for group in folder.groups) == [
        [n] * size for n, size in enumerate(sizes)
    ]
    for person in (0, 1):
        verdicts = judged(vectors, confirmed=np.flatnonzero(who == person)[:1]).verdicts
        assert (verdicts == np.where(who == person, Verdict.PERSON, Verdict.REFUTED)).all()


def test_a_few_strangers_are_refuted_and_a_majority_of_them_is_a_question():
    rng = np.random.default_rng(0)
    person, crowd = faces(rng, 6), np.vstack([faces(rng, 1) for _ in range(14)])
    assert (
        judged(person, crowd[:3]).verdicts.tolist() == [Verdict.PERSON] * 6 + [Verdict.REFUTED] * 3
    )
    assert set(judged(person, crowd).verdicts) == {Verdict.MIXED}
    assert set(judged(crowd[:2]).verdicts) == {Verdict.UNCONFIRMED}
    assert (judged(faces(rng, 900), faces(rng, 3)).verdicts == Verdict.REFUTED).sum() == 3


@pytest.mark.parametrize(
    ("age", "clear", "verdict"),
    [
        (np.nan, True, Verdict.REFUTED),
        (45, True, Verdict.REFUTED),
        (1, True, Verdict.UNCONFIRMED),
        (4, True, Verdict.UNCONFIRMED),
        (45, False, Verdict.UNUSABLE),
    ],
)
def test_a_face_that_does_not_match_is_refuted_only_if_it_should_have(age, clear, verdict):
    rng = np.random.default_rng(1)
    folder = judged(faces(rng, 6), faces(rng, 1), ages=[30] * 6 + [age], clear=[True] * 6 + [clear])
    assert folder.verdicts.tolist() == [Verdict.PERSON] * 6 + [verdict]


def test_a_childhood_is_no_co_star_and_unclear_faces_are_no_person():
    rng = np.random.default_rng(2)
    both = faces(rng, 6), faces(rng, 4)
    assert (
        judged(*both, ages=[30] * 6 + [2, 2, 3, 4]).verdicts[6:].tolist()
        == [Verdict.UNCONFIRMED] * 4
    )
    assert (
        judged(*both, clear=[True] * 6 + [False] * 4).verdicts[6:].tolist()
        == [Verdict.UNUSABLE] * 4
    )
    assert (
        USUAL.match_at(0) > 0.65 > USUAL.match_at(8) > USUAL.match_at(30) == USUAL.match_at(np.nan)
    )


@pytest.fixture
def co_star(project):
    """s1 has its own four photos, and five of s5, who has a folder too."""
    project.add({f"s1/with-{shot}.jpg": photo(5, shot) for shot in range(5, 10)})
    return project


def test_a_co_star_gives_one_question_that_no_bulk_action_answers(co_star):
    ds = co_star.ds
    found = ds.findings().query("kind != 'near_identical'")
    assert found["kind"].tolist() == ["mixed_folder"] and ds.status()["to_review"] == 1
    assert list(map(len, json.loads(found["groups"].iloc[0]))) == [5, 4]
    assert set(ds.findings(state="folded")["cause_id"]) == set(found["id"])
    for result in (
        ds.accept(subjects="s1", min_score=0.85),
        ds.accept(kind="mixed_folder", value=1),
        ds.reject(kind="mixed_folder"),
    ):
        assert result["step"] is None and result["not_in_bulk"] == found["id"].tolist()
    with pytest.raises(CurateError, match="no group '7'"):
        ds.accept(found, value=7)
    exported = co_star.export()
    assert (exported.groupby("person")["split"].nunique() == 1).all() and len(exported) == 24


@pytest.mark.parametrize(
    "answer",
    [lambda ds: ds.confirm("s1/2.jpg"), lambda ds: ds.accept(ds.findings("mixed_folder"), value=2)],
)
def test_the_folder_is_judged_against_the_answer(co_star, answer):
    ds = co_star.ds
    answer(ds)
    assert ds.findings("mixed_folder").empty and ds.findings("same_person").empty
    assert ds.findings("wrong_subject")["other_subject"].tolist() == ["s5"] * 5
    assert len(ds.accept(kind="wrong_subject", min_score=0.9, dry_run=True)["findings"]) == 5
    assert co_star.by_person("subject")[5] == {"s1", "s5"}
    co_star.move("s1", "Ann")
    co_star.add({"Ann/large.jpg": photo(1, 2, large=True)})
    ds.accept(kind="wrong_subject", subjects="Ann")
    assert co_star.by_person("subject")[5] == {"s5"} and ds.status()["to_review"] == 0
    ds.undo()
    ds.undo()
    assert len(ds.findings("mixed_folder")) == 1


def test_a_co_star_who_refused_stays_out_whatever_the_answer(co_star):
    co_star.ds.set("consent", "no", subjects="s5")
    assert 5 not in co_star.exported()
    co_star.ds.reject(co_star.ds.findings("mixed_folder"))
    assert 5 not in co_star.exported()


def test_a_refusal_in_a_mixed_folder_holds_out_whoever_may_have_made_it(co_star):
    co_star.add({f"again/{shot}.jpg": photo(1, shot) for shot in (5, 6)})
    co_star.ds.set("consent", "no", subjects="s1")
    assert co_star.exported() == {2, 3, 4, 6}


def test_two_mixed_folders_do_not_share_their_co_star_across_sides(project):
    project.add({f"s{1 + shot % 2}/with-{shot}.jpg": photo(9, shot) for shot in range(1, 9)})
    assert len(project.ds.findings("mixed_folder")) == 2 and 9 not in project.exported()


def test_shared_photos_fold_into_the_person_with_two_names(project):
    ds = project.ds
    project.add({f"twin/{shot}.jpg": photo(2, shot, large=True) for shot in (1, 2, 3, 5)})
    assert ds.findings()["kind"].iloc[0] == "same_person" and ds.status()["to_review"] == 1
    assert ds.findings(state="folded")["kind"].tolist() == ["one_photo_two_subjects"] * 3
    ds.reject(kind="same_person")
    assert len(ds.findings("one_photo_two_subjects")) == 3


def test_hard_and_doubtful_faces_stay_in_and_are_no_strangers(project):
    ds, small = project.ds, Image.new("L", (120, 120), "grey")
    small.paste(
        orl(3, 1).resize((22, 27), Image.LANCZOS).filter(ImageFilter.GaussianBlur(0.5)), (50, 45)
    )
    project.add(
        {
            "s1/tiny.png": encoded(small, "PNG"),
            "pair/1.jpg": photo(8, 1),
            "pair/2.jpg": photo(10, 1),
        }
    )
    assert ds.findings("unusable_face")["path"].tolist() == ["s1/tiny.png"]
    assert ds.findings("wrong_subject").empty and ds.findings("low_quality").empty
    assert len(ds.accept(where="status = kept", min_score=0.3, dry_run=True)["not_in_bulk"]) == 2
    ds.split(ratios="50/50")
    assert {"s1/tiny.png", "pair/1.jpg", "pair/2.jpg"} <= set(placed(ds)["path"])
    ds.reject(ds.findings("unconfirmed"))
    ds.drop("pair/1.jpg")
    ds.undo()
    assert ds.findings("unconfirmed").empty
    ds.undo(1)
    ds.accept(ds.findings("unconfirmed"))
    assert ds.findings(subjects="pair").empty


def test_a_folder_of_people_is_no_person(project):
    project.add(
        {
            "cropped/S1/5.jpg": photo(1, 5),
            "cropped/s2/5.jpg": photo(2, 5),
            "s3/young/5.jpg": photo(3, 5),
        }
    )
    rows = project.samples().dropna(subset="subfolder")
    assert rows[["subject", "subfolder"]].to_numpy().tolist() == [
        ["s1", "cropped"],
        ["s2", "cropped"],
        ["s3", "young"],
    ]
    assert project.ds.status()["subjects"] == 6


def test_the_terminal_starts_with_the_people_and_says_what_is_still_open(ds, tmp_path, monkeypatch):
    monkeypatch.setenv("CURATE_MANIFESTS", str(ds.path))
    listed = cli_json("findings", "--subject", "s4", "--where", "path contains 11")
    assert [row["kind"] for row in listed["findings"]] == ["wrong_subject"]
    assert listed["people"][0]["open"] == {"wrong_subject": 1} and listed["to_review"] == 1
    questions = ds.status()["to_review"]
    assert f"Still to review: {questions} questions" in cli("export", tmp_path / "out").stdout
    assert (
        "This would settle 1 finding"
        in cli("label", "accept", "--kind", "same_person", "--dry-run").stdout
    )
    assert ds.log().empty


def test_copies_stay_copies_while_their_files_cannot_be_read(ds, raw):
    before = ds.samples[["status", "duplicate_of", "photograph_id"]]
    for path in ds.path.glob("facts/*/comparisons/*"):
        path.unlink()
    next(ds.path.glob("facts/*/links.parquet")).unlink()
    raw.rename(raw.with_name("unmounted"))
    ds.set("age", 30, "s12/1.png")
    assert "could not be read" in ds.not_run["duplicate"]
    assert ds.samples[list(before)].equals(before)


@pytest.mark.benchmark
def test_the_real_sets_ask_few_questions_and_spare_the_children(data, tmp_path):
    scrape, ages = Dataset(tmp_path / "scrape"), Dataset(tmp_path / "ages")
    status = scrape.ingest(data / "scrape")
    assert status["subjects"] == 3 and status["to_review"] <= 20
    assert (
        status["open_findings"]["wrong_subject"]
        <= 6
        < 40
        <= status["open_findings"]["unusable_face"]
    )
    assert not ages.ingest(data / "fgnet")["held_out"] and len(ages.findings("wrong_subject")) <= 2
