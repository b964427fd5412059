import numpy as np
import pandas as pd
import pytest

from benchmarks.populations import long_tailed, small_study
from curate import CurateError
from curate.domain.findings import Finding
from curate.splits.recipe import parse_ratios
from curate.vision.orl import orl
from tests.helpers import cli, invented, people, placed, write


def same(a, b, score=0.9):
    return Finding(
        "same_person", score, f"{a} looks like {b}.", subject_id=f"p{a}", other_subject_id=f"p{b}"
    )


def test_a_small_study_is_balanced_for_every_seed(tmp_path):
    dataset, tests = invented(tmp_path, small_study(0)), set()
    for seed in range(8):
        result = dataset.split(seed=seed, fresh=True)
        for reached in result["balance"].values():
            assert reached["worst_error"] <= 0.034 and not reached["too_rare"]
        assert [side["subjects"] for side in result["sides"].values()] == [120, 15, 15]
        tests.add(frozenset(placed(dataset).query("split == 'test'")["subject"]))
    assert len(tests) == 8


@pytest.mark.parametrize("seed", range(3))
def test_long_tails_meet_the_ratios_and_nobody_dominates(tmp_path, seed):
    dataset = invented(tmp_path, long_tailed(5749, seed))
    result = dataset.split(seed=seed)
    assert [side["share"] for side in result["sides"].values()] == pytest.approx(
        [0.8, 0.1, 0.1], abs=0.002
    )
    assert max(reached["worst_error"] for reached in result["balance"].values()) <= 0.005
    assert (
        placed(dataset)
        .query("split != 'train'")
        .groupby("split")["subject"]
        .value_counts(normalize=True)
        .max()
        <= 0.11
    )


@pytest.mark.parametrize("seed", range(25))
def test_any_split_passes_its_audit(tmp_path, seed):
    rng = np.random.default_rng(seed)
    rows = (
        long_tailed(int(rng.integers(80, 200)), seed)
        .groupby("subject")
        .head(8)
        .reset_index(drop=True)
    )
    names = rows["subject"].unique()
    rows["photo_group"] = [f"g{n - (rng.random() < 0.06)}" for n in range(len(rows))]
    ties = [rng.choice(names, 2, replace=False) for _ in range(6)]
    dataset = invented(tmp_path, rows, [same(*pair) for pair in ties])
    recipe = [
        {},
        {"folds": 4},
        {"ratios": "50/25/25"},
        {"ratios": [0.8, 0.2]},
        {"protocol": "closed-set"},
    ][seed % 5]
    dataset.split(seed=seed, **recipe)
    assert dataset.audit()["verdict"] == "pass"
    split = placed(dataset).rename(columns={"fold": "split"})
    assert split.groupby("photo_group")["split"].nunique().max() == 1
    sides = split.groupby("subject")["split"].agg(set)
    if "protocol" in recipe:
        assert sides.map(len).eq(3).all()
    else:
        assert sides.map(len).eq(1).all() and all(sides[a] == sides[b] for a, b in ties)


def test_new_photos_move_nobody_and_a_merge_moves_the_fewest(tmp_path):
    rows = long_tailed(300, 0)
    dataset = invented(tmp_path, rows[:-100])
    dataset.split()
    before = placed(dataset).set_index("id")["split"]
    result = invented(tmp_path, rows).split()
    assert result["placed"] == 100 and not result["moved"]
    assert placed(dataset).set_index("id")["split"][before.index].equals(before)
    sizes = placed(dataset).groupby("split")["subject"].value_counts()
    small, large = sizes["train"].index[-1], sizes["test"].index[0]
    dataset.merge(large, small)
    for use in (
        lambda: dataset.export(tmp_path.parent / "out"),
        lambda: dataset.evaluate("verify"),
        lambda: dataset.release("v1"),
    ):
        with pytest.raises(CurateError, match="leaks"):
            use()
    assert dataset.split()["moved"] == [
        {"subject": small, "from": "train", "to": "test", "images": 1}
    ]


def test_another_recipe_needs_fresh(ds):
    with pytest.raises(CurateError, match="`fresh=True`"):
        ds.split(seed=3)


def test_a_chain_that_breaks_the_ratios_stops_and_names_its_weakest_link(tmp_path):
    chain = [same(str(n), str(n + 1), 0.5 if n == 7 else 0.9) for n in range(18)]
    with pytest.raises(CurateError, match=r"weakest links:\s+finding \w+: 7 looks like 8"):
        invented(tmp_path, {"subject": [str(n) for n in range(20)]}, chain).split()


def test_a_class_too_rare_for_every_side_is_named(tmp_path):
    dataset = invented(
        tmp_path, {"subject": [str(n) for n in range(40)], "country": ["Ghana"] * 39 + ["Chad"]}
    )
    assert dataset.split()["balance"]["country"]["too_rare"]["Chad"]["subjects"] == 1


def test_sessions_and_ages_put_the_later_photos_in_test(tmp_path):
    rows = pd.DataFrame(
        [
            {"subject": str(who), "age": 10 + 5 * n + who, "session": str(9 + n // 5)}
            for who in range(6)
            for n in range(10)
        ]
    )
    dataset = invented(tmp_path, rows)
    dataset.split("s", protocol="session")
    dataset.split("a", protocol="age-gap")
    assert placed(dataset, "s").groupby("split")["session"].agg(set).to_dict() == {
        "train": {"9"},
        "test": {"10"},
    }
    ages = placed(dataset, "a").groupby(["split", "subject"])["age"]
    assert (ages.max()["train"] + 10 <= ages.min()["test"]).all()
    assert set(dataset.status()["splits"]) == {"a", "s"}


@pytest.mark.parametrize("seed", range(8))
def test_the_age_gap_holds_for_any_ages_also_after_more_photos(tmp_path, seed):
    rng, gap = np.random.default_rng(seed), 3 * seed
    rows = pd.DataFrame({"subject": rng.integers(15, size=150).astype(str)})
    rows["age"] = pd.Series(rng.integers(60, size=150), dtype="Int64").mask(rng.random(150) < 0.1)
    for count in (110, 150):
        dataset = invented(tmp_path, rows[:count])
        ratios = "60/20/20" if seed % 2 else "70/30"
        result = dataset.split(protocol="age-gap", min_gap=gap, ratios=ratios)
        split = placed(dataset)
        test, others = (
            own.groupby("subject")["age"]
            for own in (split.query("split == 'test'"), split.query("split != 'test'"))
        )
        assert (test.min() - others.max() >= max(gap, 1)).all()
        assert result["left_out"]["no age"] == rows["age"][:count].isna().sum()


def test_an_age_that_closes_the_gap_stops_the_split_from_being_used(tmp_path):
    dataset = invented(tmp_path, {"subject": list("aabb"), "age": [10, 30, 5, 40]})
    with pytest.raises(CurateError, match="smaller `min_gap`"):
        dataset.split(protocol="age-gap", min_gap=50)
    dataset.split(protocol="age-gap")
    dataset.set("age", 12, where="age = 30")
    with pytest.raises(CurateError, match="gap"):
        dataset.release("v1")


def test_selection(tmp_path):
    dataset = invented(tmp_path, small_study(0))
    dataset.split(where="gender = f", subjects=30, max_photos=5, min_photos=14)
    assert placed(dataset)["subject"].value_counts().tolist() == [5] * 30 and set(
        placed(dataset)["gender"]
    ) == {"female"}
    dataset.split("few", names=["1", "2", "3"])
    assert set(placed(dataset, "few")["subject"]) == {"1", "2", "3"}


@pytest.mark.parametrize("ratios", ["80/30", "100", "a/b", "0/50/50", "nan/1", "120/-20"])
def test_bad_ratios_are_refused(ratios):
    with pytest.raises(CurateError, match="adding up to"):
        parse_ratios(ratios)


@pytest.mark.long
def test_the_audit_of_a_folder_finds_each_planted_leak_and_touches_no_manifests(tmp_path):
    clean = {
        f"{side}/{name}": image
        for side, who in (("train", range(10, 18)), ("test", range(20, 26)))
        for name, image in people(who).items()
    }
    write(tmp_path / "theirs", clean)
    assert "PASS" in cli("audit", "theirs", cwd=tmp_path).stdout
    cli("audit", "theirs", "--models", "basic", cwd=tmp_path, code=3)
    planted = {
        "s10/9.png": orl(10, 9),
        "alias/1.png": orl(11, 8),
        "alias/2.png": orl(11, 10),
        "s20/x.png": orl(12, 9),
        "s21/c.jpg": orl(13, 1),
    }
    write(tmp_path / "theirs/test", planted)
    said = cli("audit", "theirs", cwd=tmp_path, code=1).stdout
    for evidence in (
        "shared_subject: 1",
        "same_person: 1",
        "misfiled: 1",
        "copy: 1",
        "5 test images affected, 21.7%",
    ):
        assert evidence in said
    assert [path.name for path in tmp_path.iterdir()] == ["theirs"]


def test_a_name_typed_into_an_accept_cannot_hide_a_leak(ds):
    ds.accept(kind="wrong_subject", value="Newcomer")
    for seed in range(6):
        ds.split(ratios="50/50", seed=seed, fresh=True)
        sides = placed(ds).set_index("path")["split"]
        assert sides["s4/11.png"] == sides["s5/1.png"]


def test_among_few_people_the_ratios_outrank_the_classes(tmp_path):
    rows = {"subject": np.arange(96) // 8, "country": np.arange(96) // 24}
    dataset = invented(tmp_path, pd.DataFrame(rows).astype("str"))
    for _ in range(2):
        result = dataset.split()
        assert list(result["balance"]) == ["country"] and result["ratio_error"] < 0.05


def test_whoever_may_be_a_person_of_a_reference_is_left_out_with_them(tmp_path):
    shared = Finding("shared_person", 0.9, "0 is in lfw.", subject_id="p0", value="lfw")
    dataset = invented(tmp_path, {"subject": [str(n) for n in range(12)]}, [shared, same("1", "0")])
    assert dataset.split()["left_out"] == {"matching a reference": 2}
