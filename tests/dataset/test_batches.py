"""A dataset that grows in batches, towards a plan."""

import random

import pandas as pd
import pytest

from curate import CurateError
from curate.domain.ages import from_dates
from curate.splits import stored
from curate.storage.manifests import Manifests
from tests.helpers import invented, placed, write
from tests.project import photo


def batch(root, **people):
    return write(
        root,
        {
            f"{name.replace('_', '/')}/{k}.jpg": photo(n, k)
            for name, (n, shots) in people.items()
            for k in shots
        },
    )


def test_a_namesake_with_the_same_country_and_face_joins_and_doubt_is_asked(fresh, tmp_path):
    first = {
        "Ghana_Kofi": (1, (1, 2, 3)),
        "Ghana_Ama": (2, (1, 2, 3)),
        "Kenya_Juma": (3, (1, 2, 3)),
    }
    fresh.ingest(batch(tmp_path / "one", **first, Kenya_Zuri=(6, (1, 2, 3))))
    second = {"Ghana_Kofi": (1, (3, 4, 5)), "Ghana_Ama": (4, (1, 2)), "Ghana_Juma": (3, (4, 5))}
    result = fresh.ingest(batch(tmp_path / "two", **second, Kenya_Baraka=(5, (1, 2))))
    assert result["joined"] == [{"subject": "Kofi", "source": "one", "step": 1}]
    assert (result["new_people"], result["new_photos"], result["known_photos"]) == (3, 8, 1)
    assert list(fresh.people("subject = Kofi")["photos"]) == [5]
    asked = fresh.findings("same_person")
    assert {*asked["subject"], *asked["other_subject"]} == {
        "one/Ama",
        "two/Ama",
        "one/Juma",
        "two/Juma",
    }
    assert (
        asked["reason"].str.contains("of one").all()
        and asked["reason"].str.contains("of two").all()
    )

    fresh.undo()
    write(tmp_path / "two", {"Ghana/Kofi/6.jpg": photo(1, 6)})
    assert fresh.ingest(tmp_path / "two")["joined"] == []
    assert len(fresh.people("subject = Kofi")) == 2 and len(fresh.findings("same_person")) == 3


def collection(root, seed=0):
    rng = random.Random(seed)
    rows = [
        {
            "subject": f"{country}{n}",
            "country": country,
            "age": 20 + 4 * k + rng.randrange(3),
            "session": str(k % 3),
            "quality": rng.random(),
        }
        for country, people in (("Ghana", 8), ("Kenya", 15), ("Egypt", 11))
        for n in range(people)
        for k in range(2 if n == 0 else rng.randrange(9, 14))
    ]
    return invented(root, rows)


def test_the_plan_says_who_and_what_is_missing(tmp_path):
    dataset = collection(tmp_path)
    with pytest.raises(CurateError, match="no plan yet"):
        dataset.plan()
    found = dataset.plan(each="country=9", photos=3, age_span=10, values="Ghana,Kenya,Chad")
    assert found["groups"] == {
        "Ghana": {"people": 8, "ready": 7, "missing": 1},
        "Kenya": {"people": 15, "ready": 14, "missing": 0},
        "Chad": {"people": 0, "ready": 0, "missing": 9},
    }
    (short,) = found["short"]
    assert (short["subject"], short["photos_missing"]) == ("Ghana0", 1) and short[
        "years_missing"
    ] > 3
    assert not found["met"] and found["in_no_group"] == 11 and dataset.status()["plan"] == found
    with pytest.raises(CurateError, match="Ghana has 7 of 9 people ready, Chad has 0"):
        dataset.split(to_plan=True)
    assert dataset.plan(clear=True) is None


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("protocol", ["subject-disjoint", "closed-set", "session", "age-gap"])
def test_a_split_to_the_plan_is_exact_and_is_filled_up_again(tmp_path, protocol, seed):
    dataset = collection(tmp_path, seed)
    dataset.plan(each="country=5", photos=5, age_span=25)

    def exact():
        rows = placed(dataset)
        people = rows.groupby(["country", "subject"])["age"].agg(["size", "min", "max"])
        assert people.groupby("country").size().tolist() == [5, 5, 5]
        assert (people["size"] == 5).all() and (people["max"] - people["min"] >= 25).all()
        return rows.set_index("id")

    assert dataset.split(to_plan=True, protocol=protocol, seed=seed)["plan"]
    first = exact()
    assert first["quality"].mean() > dataset.samples["quality"].mean() + 0.05
    assert dataset.split()["placed"] == 0 and dataset.audit()["leaks"] == []
    assert dataset.release("v1")["plans"]
    dataset.drop(first.index[0])
    store = Manifests(dataset.path)
    with pytest.raises(CurateError, match=r"no longer meets its plan|not on every side"):
        stored.for_use(store, "default", store.snapshot())
    stored.update(store, "default", {}, False)
    others = first[first["subject"] != first["subject"].iloc[0]]
    assert exact().loc[others.index, "split"].equals(others["split"])


def test_a_plan_takes_one_shot_of_a_moment_and_spreads_the_ages(tmp_path):
    shots = [("x", 20, 0.95), ("x", 20, 0.94), ("y", 20, 0.9), ("z", 40, 0.7), ("w", 60, 0.1)]
    rows = [
        {"subject": who, "photo_group": who + moment, "age": age, "quality": quality}
        for who in "ab"
        for moment, age, quality in shots
    ]
    dataset = invented(tmp_path, rows)
    dataset.plan(people=2, photos=2)
    dataset.split(to_plan=True, ratios="50/50")
    assert set(placed(dataset)["quality"]) == {0.95, 0.7}


@pytest.mark.parametrize("protocol", ["subject-disjoint", "closed-set"])
def test_so_many_subjects_are_balanced_and_those_left_out_are_named(tmp_path, protocol):
    dataset = collection(tmp_path)
    result = dataset.split(subjects=21, balance="country", min_photos=3, protocol=protocol)
    assert placed(dataset).groupby("country")["subject"].nunique().tolist() == [7, 7, 7]
    assert [own["subject"] for own in result["people_left_out"]] == ["Egypt0", "Ghana0", "Kenya0"]
    dataset.split("all", subjects=31, protocol=protocol)
    assert placed(dataset, "all")["subject"].nunique() == 31


@pytest.mark.parametrize(
    ("born", "taken", "age"),
    [
        ("1980-06-15", "2010-06-14", "29"),
        ("1980-06-15", "2010:06:15 09:30:00", "30"),
        ("15/06/1980", "20100614", "29"),
        ("06/15/1980", "May 2010", "29"),
        ("15 June 1980", "2010", "30"),
        ("1980", "2010.0", "30"),
        ("March 3rd, 1980", "2010-03-02T10:00:00", "29"),
        ("03/04/1980", "2010-12-01", "30"),
        ("03/04/1980", "2010-03-20", None),
        ("15/06/80", "2010", None),
        ("1980-02-30", "2010", None),
        ("2010-01-01", "2003", None),
        ("about 1980", "2010", None),
    ],
)
def test_an_age_follows_from_two_dates_or_is_not_guessed(born, taken, age):
    (row,) = from_dates(pd.DataFrame({"dob": [born], "date": [taken]})).to_dict("records")
    assert row["age"] == age if age else pd.isna(row["age"]) and row["why"]


def test_ages_come_from_two_sheets_and_the_dry_run_counts_them(project):
    people = project.sheet(
        "subject,Date of birth\ns1,03/04/1980\ns2,25/12/1990\ns3,unknown\n", "people.csv"
    )
    photos = project.sheet(
        "file,year,date taken,age\ns1/1.jpg,,2010-03-20,\ns2/1.jpg,2000,,\ns2/2.jpg,2000,,12\ns3/1.jpg,2000,,\n"
    )
    preview = project.ingest(labels=[people, photos], dry_run=True)
    assert preview["labels"]["age"] == 3
    assert preview["unread_ages"] == ["s3/1.jpg: unknown is not a date with a four-digit year"]
    project.ingest(labels=[people, photos])
    assert project.samples()["age"].dropna().to_dict() == {
        "s1/1.jpg": 29,
        "s2/1.jpg": 10,
        "s2/2.jpg": 12,
    }
    project.ds.set("date_of_birth", "1970-01-01", subjects="s1")
    assert project.samples().at["s1/1.jpg", "age"] == 40
