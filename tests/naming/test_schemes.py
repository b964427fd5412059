import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curate import CurateError
from curate.naming.layout import Layout
from curate.naming.recognise import recognise
from curate.naming.scheme import asked_for, built_in
from tests.helpers import write


def read(paths):
    scheme = recognise(layout := Layout(paths))
    return scheme.name, [scheme.read(path) for path in scheme.paths(layout)]


@pytest.mark.parametrize("name", built_in())
def test_each_scheme_reads_its_own_examples(name):
    assert built_in()[name].check().examples


@pytest.mark.parametrize(
    "name", [n for n, s in built_in().items() if not (s.only_by_name or s.only_if_all_fit)]
)
def test_each_named_scheme_is_recognised(name):
    assert read(list(built_in()[name].examples))[0] == name


@pytest.mark.parametrize("wrapper", ["", "archive/FAGE_v2/", "train/", "data/images/test/"])
def test_wrappers_and_sides_are_never_subjects(wrapper):
    labels = read([f"{wrapper}{name}/a{n}.jpg" for name in ("Ann", "Bo") for n in (1, 2)])[1]
    assert [row["subject"] for row in labels] == ["Ann", "Ann", "Bo", "Bo"]


def test_a_person_called_val_is_a_person():
    assert [row["subject"] for row in read(["Val/a.jpg", "Ann/a.jpg", "Bo/a.jpg"])[1]] == [
        "Val",
        "Ann",
        "Bo",
    ]


def test_a_bare_number_is_no_age():
    assert read(["Ghana/Ama/7.jpg", "Kenya/Ama/age34.jpg"])[1] == [
        {"country": "Ghana", "region": "West", "subject": "Ama"},
        {"country": "Kenya", "region": "East", "subject": "Ama", "age": "34"},
    ]


def test_two_readings_stop_and_show_both():
    with pytest.raises(CurateError, match=r"(?s)subject=men.*subject=Al"):
        read(
            [
                f"{group}/{name}/x.jpg"
                for group, name in [("men", "Al"), ("men", "Bo"), ("women", "Cy")]
            ]
        )


def test_a_users_scheme_must_pass_its_examples(tmp_path):
    text = 'patterns = "{subject}-{age}"\n[examples]\n"ann-3.jpg" = { subject = "ann", age = %d }'
    write(tmp_path, {"good.toml": text % 3, "bad.toml": text % 4})
    assert asked_for(str(tmp_path / "good.toml"), []).read("bo-40.png") == {
        "subject": "bo",
        "age": "40",
    }
    with pytest.raises(CurateError, match="reads its example"):
        asked_for(str(tmp_path / "bad.toml"), [])


def _expected(name, stem):
    """The same names read by position, without the schemes."""
    parts = stem.split("_")
    if name == "cacd":
        return {"age": str(int(parts[0])), "subject": "_".join(parts[1:-1])}
    if name == "agedb":
        return {
            "subject": "_".join(parts[1:-2]),
            "age": str(int(parts[-2])),
            "gender": {"m": "male", "f": "female"}[parts[-1]],
        }
    if name == "morph":
        return {
            "subject": parts[0],
            "age": parts[1][-2:],
            "gender": "male" if "M" in parts[1] else "female",
        }
    assert len(parts) == 4
    return {
        "age": parts[0],
        "gender": ["male", "female"][int(parts[1])],
        "ethnicity": ["white", "black", "Asian", "Indian", "other"][int(parts[2])],
    }


@pytest.mark.parametrize("name", ["agedb", "cacd", "morph", "utkface"])
def test_real_names_are_read_or_refused_but_never_misread(data, name):
    from curate.domain.labels import tidy

    paths = next((data / "names").glob(f"{name}*")).read_text("utf-8").split("\n")[:-1]
    scheme, readings = read(paths)
    assert scheme == name
    assert sum(reading is None for reading in readings) < len(paths) / 100
    for path, reading in zip(paths, readings, strict=True):
        if reading is not None:
            stem = re.sub(r"(\.?jpg|\.chip|\.png)+$", "", path.rpartition("/")[2], flags=re.I)
            assert reading == {key: tidy(value) for key, value in _expected(name, stem).items()}, (
                path
            )


WORD = st.text("abcXYZéش019", min_size=1, max_size=6)
SEEDED = settings(derandomize=True, database=None, deadline=None)


@SEEDED
@given(
    st.permutations(["subject", "country", "age", "*"]),
    st.lists(st.sampled_from("/_-+(.$"), min_size=3, max_size=3),
    WORD,
    WORD,
    st.integers(0, 99),
)
def test_a_pattern_reads_back_what_it_would_write(fields, gaps, subject, country, age):
    values = {"subject": subject, "country": country, "age": str(age)}
    pattern = "".join(
        f"{{{field}}}{gap}" for field, gap in zip(fields, [*gaps, ".jpg"], strict=True)
    )
    assert asked_for(None, [pattern]).read(pattern.replace("{*}", "x").format(**values)) == values


@SEEDED
@given(st.text("{}*/_a.ge\\[(", min_size=1, max_size=14))
def test_any_pattern_is_refused_in_words_or_names_a_label(pattern):
    try:
        assert asked_for(None, [pattern]).fields
    except CurateError as error:
        assert "pattern" in str(error)


def test_a_name_that_a_pattern_can_read_in_two_ways_gives_no_labels():
    assert asked_for(None, ["{subject}_{country}.jpg"]).read("Ann_Lee_Ghana.jpg") is None


@pytest.mark.parametrize(
    ("folders", "subjects"),
    [
        ("ann bo cy cropped/Ann cropped/bo", "ann bo cy ann bo"),
        ("ann bo cy batch-b/ann batch-b/di", "ann bo cy ann di"),
        ("raw/ann raw/bo aligned/ann aligned/bo", "ann bo ann bo"),
        ("ann/young ann/old bo/young bo/old", "ann ann bo bo"),
        ("ann ann/bo bo cy", "ann ann bo cy"),
        ("ann/cropped bo cy", "ann bo cy"),
        ("1/2 2 3 4", "1 2 3 4"),
    ],
)
def test_a_folder_that_holds_people_is_not_one_of_them(folders, subjects):
    layout = Layout([f"{folder}/x.jpg" for folder in folders.split()])
    scheme = recognise(layout)
    assert [scheme.read(path)["subject"] for path in scheme.paths(layout)] == subjects.split()
