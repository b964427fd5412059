import random

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from benchmarks.edits import EDITS, HELD_OUT, RELATED, edited
from benchmarks.known_errors import is_found, known_errors
from benchmarks.synthetic import embeddings
from curate import CurateError, Dataset
from curate.analysis import approximate, by_person, exact, graph, proposals, search
from curate.checks.same_person import names_alike
from curate.vision.orl import orl
from tests.helpers import by_path, finding, people, placed, portrait, write


def together(main, other):
    """The first face to the left, and a larger one in the middle."""
    frame = Image.new("RGB", (420, 220), "grey")
    frame.paste(main, (20, 50))
    frame.paste(other.resize((138, 168)), (150, 25))
    return frame


def scenery(seed):
    rng, image = random.Random(seed), Image.new("RGB", (320, 240), "white")
    for _ in range(40):
        x, y = rng.randrange(300), rng.randrange(220)
        ImageDraw.Draw(image).rectangle(
            (x, y, x + rng.randrange(90), y + rng.randrange(90)), tuple(rng.randbytes(3))
        )
    return image


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    root = tmp_path_factory.mktemp("messy")
    raw = write(
        root / "raw",
        {
            **people(range(20, 32), (1, 3, 6, 9)),
            **{f"e{n}/photo.png": portrait(n) for n in range(1, 11)},
        },
    )
    write(
        raw,
        {
            f"e{n}/{edit}.jpg": edited(raw / f"e{n}/photo.png", [edit], random.Random(n))
            for n, edit in enumerate(EDITS, 1)
        },
    )
    group = together(orl(22, 2), orl(23, 2))
    write(
        raw,
        {
            "s21/taken.png": orl(20, 1),
            "s22/group.png": group,
            "s23/group.png": group,
            "s24/stranger.png": orl(38, 1),
            "lonely/two.png": Image.fromarray(np.hstack([orl(35, 1), orl(36, 1)])),
            "s25/view.png": scenery(1),
            "s25/view-small.jpg": scenery(1).resize((200, 150)),
            "s25/other-view.png": scenery(2),
            "../labels.csv": "file,gender,age\ns26/1.png,m,30\ns26/3.png,m,\ns26/6.png,f,\n"
            "s27/1.png,,200\ne1/photo.png,,20\ne1/jpeg30.jpg,,50\n",
        },
    )
    dataset = Dataset(root / "manifests")
    dataset.ingest(raw, labels=root / "labels.csv")
    return dataset


@pytest.mark.parametrize(("number", "edit"), list(enumerate(EDITS, 1)))
def test_an_edited_copy_is_a_duplicate_of_its_original(messy, number, edit):
    original, copy = (
        by_path(messy).loc[f"e{number}/{name}"] for name in ("photo.png", f"{edit}.jpg")
    )
    assert original["photograph_id"] == copy["photograph_id"]
    # The portrait is itself an enlargement, so half of it has no less detail.
    assert edit == "half" or copy["duplicate_of"] == original["id"]


def test_other_edits_are_copies_too_and_the_original_stays(fresh, tmp_path):
    edits = dict(enumerate({**RELATED, **HELD_OUT}, 1))
    raw = write(tmp_path / "raw", {f"e{n}/the original.png": portrait(n) for n in edits})
    write(
        raw,
        {
            f"e{n}/{n}.jpg": edited(raw / f"e{n}/the original.png", [edit], random.Random(n))
            for n, edit in edits.items()
        },
    )
    fresh.ingest(raw)
    status = by_path(fresh)["status"]
    failed = [edit for n, edit in edits.items() if status[f"e{n}/{n}.jpg"] != "duplicate"]
    assert len(failed) <= 2 and not {"enlarged thumbnail", "screenshot", "collage"} & set(failed), (
        failed
    )


def test_faceless_copies_are_found_and_other_faceless_images_are_not(messy):
    assert by_path(messy).loc[
        ["s25/view.png", "s25/view-small.jpg", "s25/other-view.png"], "status"
    ].tolist() == ["no_face", "duplicate", "no_face"]


def test_one_photo_under_two_names_has_an_owner_but_a_shared_group_photo_is_no_fault(messy):
    found = messy.findings("one_photo_two_subjects")
    assert found[["path", "other_subject"]].to_numpy().tolist() == [["s21/taken.png", "s20"]]
    assert (
        by_path(messy).at["s22/group.png", "box_x"]
        < 0.2
        < by_path(messy).at["s23/group.png", "box_x"]
    )


def test_a_stranger_and_a_photo_with_no_clear_owner_are_found(messy):
    assert messy.findings("wrong_subject")["path"].tolist() == ["s24/stranger.png"]
    assert messy.findings("unclear_face")["path"].tolist() == ["lonely/two.png"]


def test_label_conflicts_are_exact(messy):
    assert sorted(messy.findings("label_conflict")["reason"]) == [
        "Nobody is 200 years old.",
        "One photograph has two ages: 20 here, and 50 on its copy.",
        "The gender of s26 differs between photos: male on 2, female on 1.",
    ]


def test_a_split_holds_out_only_what_could_leak_and_keeps_a_group_photo_on_one_side(messy):
    for seed in range(5):
        messy.split(ratios="50/50", seed=seed, fresh=True)
        sides = placed(messy).set_index("path")["split"]
        assert "s24/stranger.png" in sides and not {"s21/taken.png", "s20/1.png"} & set(sides.index)
        assert sides["s22/1.png"] == sides["s23/1.png"]


def test_the_demos_planted_errors_come_with_the_right_suggestion(ds):
    assert finding(ds, "wrong_subject")[["path", "other_subject"]].tolist() == ["s4/11.png", "s5"]
    assert finding(ds, "same_person")[["subject", "other_subject"]].tolist() == ["s41", "s7"]
    assert ds.findings()["kind"].tolist()[:2] == ["same_person", "wrong_subject"]


def test_unnamed_faces_become_provisional_subjects_but_not_with_basic(fresh, tmp_path):
    raw = write(
        tmp_path / "raw",
        {f"{who}x{shot}.png": orl(who, shot) for who in range(10, 18) for shot in (1, 4, 8)},
    )
    fresh.ingest(raw, models="basic")
    with pytest.raises(CurateError, match="cannot be split by person"):
        fresh.split()
    assert fresh.ingest(raw)["provisional_subjects"] == 8
    assert (
        fresh.samples.groupby("subject_id")["path"].agg(lambda paths: paths.str[:2].nunique()) == 1
    ).all()
    assert fresh.samples["subject"].isna().all()


@pytest.mark.parametrize(
    ("a", "b", "alike"),
    [
        ("Choi_Sung-hong", "Sung_Hong_Choi", True),
        ("José Díaz", "JoseDiaz", True),
        ("s1", "s11", False),
        ("Ann Lee", "Ann Smith", False),
    ],
)
def test_alike_names(a, b, alike):
    assert names_alike(a, b) == alike


@pytest.mark.parametrize("seed", range(8))
def test_the_graph_is_exact_also_after_rows_come_and_go(seed, monkeypatch):
    monkeypatch.setattr(exact, "_ROWS", 150)
    rng = np.random.default_rng(seed)
    vectors = exact.unit(rng.normal(size=(rng.integers(40, 400), 16)).astype(np.float32))
    keys = pd.Series(np.arange(len(vectors)), dtype="str")
    before, now = (rng.random(len(vectors)) < 0.8 for _ in range(2))
    stored = graph.to_table(keys[before], search.nearest_others(vectors[before]))
    scores = vectors[now] @ vectors[now].T - 9 * np.eye(now.sum())
    np.testing.assert_allclose(
        graph.updated(stored, keys[now], vectors[now]).similarities,
        -np.sort(-scores)[:, : search.K],
        atol=2e-4,
    )


@pytest.mark.benchmark
def test_orls_distinct_shots_are_rarely_taken_for_copies(data, fresh):
    assert fresh.ingest(data / "orl")["statuses"]["duplicate"] <= 8


@pytest.mark.benchmark
def test_lfws_known_errors_are_found(data, fresh):
    assert fresh.ingest(data / "lfw")["statuses"]["no_face"] <= 4
    listed = known_errors()
    missed = [(row["a"], row["b"]) for row in listed if not is_found(row, fresh.findings())]
    assert len(listed) == 18 and len(missed) <= 1, missed
    assert len(fresh.findings("same_person")) <= 12
    assert fresh.evaluate("verify", pairs=data / "lfw-pairs.txt")["accuracy"] >= 0.993


@pytest.mark.parametrize("mutual", [True, False])
def test_the_compressed_search_finds_the_pairs_that_exact_search_does(monkeypatch, mutual):
    monkeypatch.setattr(approximate, "_BLOCK", 1000)
    rng = np.random.default_rng(0)
    crowded = np.repeat([9000, 9001], 1000 * mutual)  # Two people with a thousand photos each.
    vectors = rng.permutation(embeddings(np.r_[np.arange(8000) // 4, crowded], rng))
    found = approximate.approximate(
        vectors, vectors if mutual else vectors.copy(), search.K, np.arange(len(vectors))
    )
    whole, ours = (
        {*zip(*own.edges(0.4)[:2], strict=True)} for own in (search.nearest_others(vectors), found)
    )
    assert len(whole) > 7000 and ours <= whole and len(ours) >= 0.99 * len(whole)


@pytest.mark.parametrize("seed", range(3))
def test_searching_by_person_finds_the_close_pairs_of_a_full_search(seed):
    """Some are misfiled, some have no name, and some people have two folders."""
    rng = np.random.default_rng(seed)
    truth = np.sort(rng.integers(400, size=2000) ** 2 // 400)
    vectors = embeddings(truth, rng)
    people = np.where((truth % 20 == 0) & (rng.random(2000) < 0.5), truth + 400, truth)
    people[::31], people[::47] = rng.permutation(people[::31]), -1
    full, ours = search.nearest_others(vectors), by_person.nearest(vectors, people)
    close = full.similarities >= 0.45
    assert (np.abs(ours.similarities - full.similarities) < 2e-4)[close].mean() > 0.995
    edges = list(zip(*ours.edges(-1)[:2], strict=True))
    assert len(set(edges)) == len(edges) and all(a != b for a, b in edges)
    wanted = np.sort(rng.choice(2000, 150, replace=False))
    some = by_person.nearest(vectors, people, wanted)
    assert (np.abs(some.similarities - full.similarities) < 2e-4)[wanted][
        close[wanted]
    ].mean() > 0.99


@pytest.mark.parametrize("seed", range(10))
def test_a_stored_search_among_looks_is_brought_up_to_date(seed):
    rng, stored, stored_base = np.random.default_rng(seed), None, None
    pool = exact.unit(rng.normal(size=(400, 16)).astype("f"))
    for _ in range(4):
        rows = rng.permutation(200)[: rng.choice([0, 150, 199])]
        columns = 200 + rng.permutation(200)[: rng.choice([0, 5, 170, 200, 200])]
        keys, base_keys = (pd.Series(own, dtype="str") for own in (rows, columns))
        found = graph.updated_between(
            stored, keys, pool[rows], stored_base, base_keys, pool[columns]
        )
        full = search.search(pool[rows], pool[columns])
        np.testing.assert_allclose(found.similarities, full.similarities, atol=2e-4)
        a, b, scores = found.edges(-1)
        np.testing.assert_allclose((pool[rows[a]] * pool[columns[b]]).sum(1), scores, atol=2e-4)
        stored = graph.to_table(keys, found)
        stored_base = graph.to_table(base_keys, search.nearest_others(pool[columns]))


def test_among_very_many_hashes_those_that_differ_in_a_few_bits_are_paired():
    rng = np.random.default_rng(0)
    codes = rng.integers(2**63, size=100_000).astype(np.uint64)
    for _ in range(3):
        flips = np.uint64(1) << rng.integers(64, size=1000).astype(np.uint64)
        codes[:1000] = (codes[:1000] if _ else codes[1000:2000]) ^ flips
    a, b, _ = proposals._sorted_together(codes)
    assert {*np.minimum(a, b)[np.abs(a - b) == 1000]} == {*range(1000)}


def test_the_findings_are_the_same_when_a_set_counts_as_large(demo, fresh, monkeypatch):
    monkeypatch.setattr(search, "EXACT_UP_TO", 50)
    fresh.ingest(demo / "raw")
    ours, usual = (
        own.findings().query("kind != 'near_identical'")
        for own in (fresh, Dataset(demo / "manifests"))
    )
    assert sorted(ours["id"]) == sorted(usual["id"])
