import random

import pandas as pd
import pytest

from curate import CurateError
from curate.domain.where import select
from tests.helpers import by_path, finding, write


def test_each_kind_of_accept_does_what_it_says(ds):
    near = finding(ds, "near_identical")
    ds.accept([near["id"], finding(ds, "wrong_subject")["id"], finding(ds, "same_person")["id"]])
    samples = by_path(ds)
    assert samples.loc[["s4/11.png", "s41/2.png"], "subject"].tolist() == ["s5", "s7"]
    assert samples.at[near["path"], "duplicate_of"] == near["other_sample_id"]
    assert len(ds.findings(state="accepted")) == 3


def test_a_rejection_and_a_label_outlive_a_new_ingest(ds, raw):
    ds.reject(kind="same_person")
    ds.reject(kind="duplicate")
    ds.set("gender", "F", subjects="s10")
    write(
        raw,
        {
            "s10/new.png": (raw / "s41/2.png").read_bytes()[:-1] + b"x",
            "../l.csv": "subject,gender\ns10,male\n",
        },
    )
    ds.ingest(raw, labels=raw.parent / "l.csv")
    assert ds.findings("same_person").empty and "duplicate" not in set(ds.samples["status"])
    assert set(ds.samples.query("subject == 's10'")["gender"]) == {"female"}


def test_the_log_has_who_when_old_and_new(ds):
    ds.set("age", 30, "s1/3.png")
    ds.set("age", "31.0", "s1/3.png")
    row = ds.log().iloc[-1]
    assert row[["who", "about", "field", "old", "new"]].tolist() == [
        "tester",
        "s1/3.png",
        "age",
        "30",
        "31",
    ]
    assert pd.Timestamp(row["time"]).tzinfo is not None


@pytest.mark.parametrize("seed", range(3))
def test_undoing_everything_in_any_order_gives_the_dataset_back(ds, seed):
    rng, before, found = random.Random(seed), ds.samples, ds.findings()

    def some():
        return rng.sample(before["id"].tolist(), 3)

    actions = [
        lambda: ds.drop(some()),
        lambda: ds.keep(some()),
        lambda: ds.set("age", rng.randrange(90), some()),
        lambda: ds.set("subject", rng.choice(["s1", "Newcomer", None]), some()),
        lambda: ds.merge(*rng.sample(sorted(set(ds.samples["subject_id"].dropna())), 2)),
        lambda: rng.choice([ds.accept, ds.reject])(rng.choice(ds.findings()["id"].tolist())),
    ]
    steps = [rng.choice(actions)()["step"] for _ in range(10)]
    assert ds.verify()["ok"] and not ds.samples.equals(before)
    for step in rng.sample(steps, len(steps)):
        ds.undo(step)
    pd.testing.assert_frame_equal(ds.samples, before)
    pd.testing.assert_frame_equal(ds.findings(), found)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda ds: ds.set("age", 300, "s1/3.png"), "impossible"),
        (lambda ds: ds.set("sha256", "x", "s1/3.png"), "cannot be set"),
        (lambda ds: ds.drop("3.png"), "fits 20 samples"),
        (lambda ds: ds.drop(), "Say which"),
        (lambda ds: ds.merge("s1", "s1"), "one subject already"),
        (lambda ds: ds.merge("s1", "s100"), "Did you mean s10"),
        (lambda ds: ds.accept(kind="copy"), "Choose from: .*duplicate"),
        (lambda ds: ds.choose_face("s1/3.png", 2), "no face 2"),
        (lambda ds: ds.choose_face("s1/3.png", [float("nan"), 0, 1, 1]), "covers under"),
        (lambda ds: ds.undo(), "no decision"),
    ],
)
def test_a_bad_decision_is_refused_and_logs_nothing(ds, change, message):
    with pytest.raises(CurateError, match=message):
        change(ds)
    assert ds.log().empty


def test_a_sheet_of_our_own_rows_imports_only_what_differs(ds, tmp_path):
    sheet = ds.samples.set_index("path")
    sheet.loc["s1/3.png", ["status", "age"]] = ["dropped", 9]
    sheet.to_csv(tmp_path / "edited.csv")
    changes = ds.import_labels(tmp_path / "edited.csv")["decisions"]
    assert sorted((row["field"], row["new"]) for row in changes) == [
        ("age", "9"),
        ("status", "dropped"),
    ]


def test_a_drawn_box_gets_its_own_embedding(ds):
    ds.choose_face("s1/3.png", [0.1, 0.2, 0.8, 0.75])
    assert by_path(ds).loc["s1/3.png", ["box_x", "box_h"]].tolist() == [0.1, 0.75]
    nearest = ds.similar("s1/3.png").index[:4]
    assert set(ds.samples.set_index("id").loc[nearest, "subject"]) == {"s1"}


FRAME = pd.DataFrame(
    {
        "age": pd.array([5, 20, None], "Int64"),
        "country": ["NA", "South Africa", None],
        "gender": ["male", "female", "male"],
    }
)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("age >= 18", [1]),
        ("not age >= 18", [0]),
        ("country = NA or age is null", [0, 2]),
        ("country in (Ghana, 'South Africa') and gender == F", [1]),
        ("gender = m or gender = f and age < 0", [0, 2]),
        ("country contains Afr", [1]),
    ],
)
def test_where(where, rows):
    assert select(FRAME, where).index.tolist() == rows


def test_where_is_parsed_and_never_run():
    rng = random.Random(0)
    words = [*FRAME, *"(),=<3x'@", "and", "or", "not", "in", "is", "null", "__import__('os')"]
    outcomes = set()
    for _ in range(1500):
        try:
            outcomes.add(
                set(select(FRAME, " ".join(rng.choices(words, k=rng.randrange(6)))).index)
                <= {0, 1, 2}
            )
        except CurateError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_a_renamed_subject_keeps_its_decisions_and_any_name_can_be_used_again(ds):
    ds.set("gender", "m", subjects="s41")
    ds.reject(kind="same_person")
    for old, new in (("s41", "Carl"), ("Carl", "s41"), ("s41", "Carl")):
        ds.set("subject", new, subjects=old)
        assert by_path(ds).loc["s41/2.png", ["subject", "gender"]].tolist() == [new, "male"]
    ds.split()
    assert ds.findings("same_person").empty
    ds.set("subject", "s41", "s1/3.png")
    assert by_path(ds).at["s1/3.png", "subject"] == "s41"
