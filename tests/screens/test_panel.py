"""What the panel shows and saves, without a browser."""

import base64
import io
import random
import shutil

import numpy as np
import pytest
from PIL import Image

from curate import CurateError, Dataset
from curate.dataset.panel import Panel
from curate.storage.manifests import Manifests
from curate.vision.orl import orl
from tests.helpers import by_path, cli, encoded, write

QUESTIONS = {"through": "questions"}


def panel_of(dataset):
    return Panel(Manifests(dataset.path), None)


@pytest.fixture
def panel(messy):
    return panel_of(messy)


def id_of(dataset, name):
    samples = dataset.samples
    return samples.loc[samples["subject"] == name, "subject_id"].iloc[0]


def sheet(panel, dataset, name, unfolded=False):
    return panel.screen(QUESTIONS, f"person:{id_of(dataset, name)}", unfolded)


def finding(panel, dataset, kind):
    return panel.screen(QUESTIONS, f"finding:{dataset.findings(kind)['id'].iloc[0]}")


def tiles(screen):
    """By path."""
    own = [tile for group in screen["groups"] for tile in group["tiles"]]
    return {tile["about"].split(". ")[0].removesuffix("."): tile for tile in own}


def answer(screen, changes=None, unseen=()):
    """As the script sends it. A change is an outcome, or the person to move to."""
    answered = []
    for path, tile in tiles(screen).items():
        change = (changes or {}).get(path, tile["outcomes"][0])
        said = (
            {"outcome": "move", "to": change} if isinstance(change, dict) else {"outcome": change}
        )
        answered += [] if path in unseen else [{**tile, **said}]
    return {"type": "sheet", "tiles": answered, "findings": screen["findings"]}


def saved(panel, *answers):
    result = panel.save(answers)
    assert result["refusal"] is None
    return result["steps"]


def refusal(panel, one):
    result = panel.save([one])
    assert result["steps"] == []
    return result["refusal"]


def test_a_sheet_proposes_what_accept_would_do_and_is_settled_as_one_step(panel, messy):
    screen = sheet(panel, messy, "s4")
    assert [group["heading"] for group in screen["groups"]] == ["s4", "Looks like s5"]
    assert {tile["caption"] for tile in screen["groups"][1]["compare"]} == {"s5"}
    (step,) = saved(panel, answer(screen, {"s4/1.png": "drop"}))
    now = by_path(messy)
    assert (now.at["s4/11.png", "subject"], now.at["s4/1.png", "status"]) == ("s5", "dropped")
    assert set(messy.log()["step_id"]) == {step} and not now["subject_confirmed"].any()
    assert messy.findings(state="accepted")["path"].tolist() == ["s4/11.png"]


def test_photos_are_in_order_of_age_with_their_copies_stacked(panel, messy):
    assert list(tiles(sheet(panel, messy, "s13")))[:3] == ["s13/3.png", "s13/5.png", "s13/1.png"]
    shown = tiles(sheet(panel, messy, "s1"))
    assert len(shown) == 6 and shown["s1/1.png"]["copies"] == 1


def test_a_selection_shows_each_photograph_once_and_nothing_that_cannot_be_kept(panel, messy):
    paths = ["s1/1 (copy).png", "s1/1.png", "s2/thumbnail.jpg", "s10/broken.jpg"]
    assert list(tiles(panel.selection(by_path(messy).loc[paths, "id"]))) == ["s1/1.png", "s2/3.png"]


def test_a_suspect_who_is_them_is_not_asked_about_again_nor_turns_the_rest_into_strangers(
    panel, messy
):
    saved(panel, answer(sheet(panel, messy, "s14"), {"s14/stranger.png": "them"}))
    assert messy.findings(subjects="s14")["question"].isna().all()
    assert by_path(messy).at["s14/stranger.png", "status"] == "kept"


def test_a_mixed_folder_proposes_nothing_and_is_cleared_in_one_screen(panel, messy):
    screen = sheet(panel, messy, "s30")
    assert "which group" in refusal(panel, answer(screen))
    saved(
        panel,
        answer(screen, {path: "drop" if "star" in path else "them" for path in tiles(screen)}),
    )
    theirs = by_path(messy).query("subject == 's30' and status == 'kept'")
    assert list(theirs.index) == ["s30/1.png", "s30/2.png", "s30/3.png"]
    assert messy.findings(subjects="s30")["question"].isna().all()


def test_nothing_that_was_out_of_view_is_settled(panel, messy):
    saved(panel, answer(sheet(panel, messy, "s14"), {"s14/1.png": "drop"}, ["s14/stranger.png"]))
    assert messy.findings("wrong_subject", subjects="s14")["path"].tolist() == ["s14/stranger.png"]


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda ds: ds.reject(kind="wrong_subject"),
        lambda ds: ds.set("subject", "s2", "s4/11.png"),
        lambda ds: ds.drop("s4/3.png"),
        lambda ds: ds.merge("s4", "s2"),
    ],
)
def test_a_screen_that_was_changed_elsewhere_is_refused_whole(panel, messy, meanwhile):
    screen = sheet(panel, messy, "s4")
    meanwhile(messy)
    steps = len(messy.log())
    assert "changed elsewhere" in refusal(panel, answer(screen)) and len(messy.log()) == steps


def test_answers_before_a_refused_one_are_saved_each_as_its_own_step(panel, messy):
    answers = [answer(sheet(panel, messy, name)) for name in ("s4", "s2", "s14", "s30", "s1")]
    result = panel.save(answers)
    assert [bool(step) for step in result["steps"]] == [True, False, True] and result["refusal"]
    assert messy.log()["step"].unique().tolist() == [1, 2]


@pytest.mark.parametrize("name", ["Nicole Kidman", " nicole  kidman ", "NICOLE_KIDMAN"])
def test_another_spelling_finds_the_person_and_makes_no_new_one(panel, messy, name):
    found = panel.people(name, "", 0, 8)
    assert [person["name"] for person in found["people"]] == ["Nicole_Kidman"] and found["holders"]
    moved = answer(sheet(panel, messy, "s14"), {"s14/stranger.png": {"name": name}})
    assert "Nicole_Kidman already" in refusal(panel, moved)


def test_a_blank_is_no_name_and_photos_given_one_new_name_are_one_person(panel, messy):
    screen = sheet(panel, messy, "s14")
    assert "empty" in refusal(panel, answer(screen, {"s14/1.png": {"name": " "}}))
    assert "empty" in refusal(panel, {"type": "name", "id": id_of(messy, "s14"), "name": " "})
    saved(
        panel, answer(screen, {"s14/1.png": {"name": "Zoë"}, "s14/stranger.png": {"name": "Zoë"}})
    )
    assert [own["photos"] for own in panel.people("zoe", "", 0, 8)["people"]] == [2]


@pytest.mark.parametrize("name", ["s7", "s41"])
def test_a_merge_keeps_the_name_that_was_chosen(panel, messy, name):
    screen = finding(panel, messy, "same_person")
    (option,) = [own for own in screen["options"] if own["text"].endswith(name)]
    saved(panel, {"type": "choice", "key": screen["key"], "choice": option})
    assert set(by_path(messy).loc[["s7/1.png", "s41/2.png"], "subject"]) == {name}


def test_a_conflict_shows_each_photos_value(panel, messy):
    screen = finding(panel, messy, "label_conflict")
    shown = {path: tile["caption"] for path, tile in tiles(screen).items()}
    assert shown == {"s12/1.png": "female", "s12/3.png": "male", "s12/5.png": "male"}
    saved(panel, {"type": "choice", "key": screen["key"], "choice": screen["options"][1]})
    assert set(by_path(messy).query("subject == 's12'")["gender"]) == {"female"}


def test_the_kept_copy_can_be_swapped_to_and_fro(panel, messy):
    messy.accept(kind="duplicate")
    for kept, other in [("s2/thumbnail.jpg", "s2/3.png"), ("s2/3.png", "s2/thumbnail.jpg")]:
        photo = panel.photo(by_path(messy).at[kept, "id"])
        assert {own["caption"] for own in photo["files"]} == {"92 × 112", "69 × 84"}
        saved(panel, {"type": "prefer", "tile": photo})
        assert by_path(messy).loc[[kept, other], "status"].tolist() == ["kept", "duplicate"]
        assert messy.findings("duplicate").empty


def test_another_face_can_be_chosen_or_drawn(panel, messy):
    sample = by_path(messy).at["s15/pair.png", "id"]
    for face, left in [(2, 0.55), (1, 0.05), ([0.3, 0.2, 0.3, 0.6], 0.3)]:
        saved(panel, {"type": "face", "tile": panel.photo(sample), "face": face})
        assert panel.photo(sample)["box"][0] == pytest.approx(left, abs=0.08)


def test_a_turn_reaches_the_face_the_pictures_and_the_export(ds, tmp_path):
    before, panel = by_path(ds).loc["s5/1.png"], panel_of(ds)

    def shown():
        key = panel.photo(before["id"])["picture"]
        data = base64.b64decode(panel.pictures([key])[key].split(",")[1])
        return np.asarray(Image.open(io.BytesIO(data)).convert("L"), float)

    upright = np.asarray(orl(5, 1), float)
    cli("label", "turn", "s5/1.png", "90", "--manifests", ds.path)
    assert np.abs(shown() - np.rot90(upright, -1)).mean() < 4
    assert by_path(ds).loc["s5/1.png", ["rotation", "width"]].tolist() == [270, 112]
    saved(panel, {"type": "turn", "tile": panel.photo(before["id"]), "degrees": 270})
    assert np.abs(shown() - upright).mean() < 4
    assert ds.similar("s5/1.png")[by_path(ds).at["s5/3.png", "id"]] > 0.5
    ds.turn("s5/1.png", 180)
    ds.keep("s5/1.png")
    ds.reject(subjects="s5")
    ds.split(fresh=True)
    ds.export(tmp_path / "out")
    pictures = [
        np.asarray(Image.open(own).convert("L"), float) for own in tmp_path.glob("out/*/*/*.*g")
    ]
    assert (
        min(
            np.abs(own - upright[::-1, ::-1]).mean()
            for own in pictures
            if own.shape == upright.shape
        )
        < 4
    )
    with pytest.raises(CurateError, match="45 degrees"):
        ds.turn("s5/1.png", 45)


def test_a_cluster_has_a_readable_name_and_later_photos_join_the_one_it_is_given(fresh, tmp_path):
    def add(*shots):
        files = {
            f"x{who}{shot}y.png": encoded(orl(who, shot), "PNG") for who in (1, 2) for shot in shots
        }
        fresh.ingest(write(tmp_path / "raw", files))

    add(1, 3, 5)
    panel = panel_of(fresh)
    first, _ = listed = panel.people("", "unnamed", 0, 8)["people"]
    assert [own["name"] for own in listed] == ["Unnamed 1", "Unnamed 2"]
    saved(panel, {"type": "name", "id": first["id"], "name": "Ann"})
    add(6)
    listed = panel.people("", "", 0, 8)["people"]
    assert [(own["name"], own["photos"]) for own in listed] == [("Ann", 4), ("Unnamed 2", 4)]


def labelled(screen, value, label="country", whole=True):
    own = {"label": label, "value": value, "whole": whole, "shown": screen["now"]}
    return {"type": "label", "ids": [screen["key"]], **own}


def test_labelling_goes_through_those_who_lack_the_label_and_overwrites_nothing_unseen(
    panel, messy
):
    going = {"through": "labels", "label": "country", "whole": True}
    found = panel.screens(going, None, 0, [])
    first, second, third = found["screens"][:3]
    messy.set("country", "Chad", subjects=second["key"])
    saved(panel, labelled(first, "Ghana"))
    assert "changed elsewhere" in refusal(panel, labelled(second, "Ghana"))
    after = panel.screens(going, None, 0, [])
    assert (after["left"], after["screens"][0]["key"]) == (found["total"] - 2, third["key"])
    assert panel.people("", "lacks:country", 0, 1)["total"] == after["left"]
    assert (
        panel.values("Country")["keyed"] == ["Chad", "Ghana"] and not panel.values("age")["keyed"]
    )
    assert panel.spell("country", " ghana") == {"value": "Ghana"}
    with pytest.raises(CurateError, match="impossible"):
        panel.spell("age", "300")


def test_undo_takes_back_the_step_that_is_named_once_and_redo_makes_it_again(panel, messy):
    (step,) = saved(panel, answer(sheet(panel, messy, "s4"), {"s4/1.png": "drop"}))
    made = messy.samples
    terminal = messy.set("age", 44, "s2/1.png")
    assert panel.undo(step) == {"said": "s4: drop 1 photo; move 1 photo to s5"}
    assert panel.undo(step) == {"said": None}
    now = by_path(messy)
    assert (now.at["s2/1.png", "age"], now.at["s4/11.png", "subject"]) == (44, "s4")
    assert panel.redo(step)["step"] != step
    messy.undo(terminal["step"])
    assert messy.samples.equals(made)


@pytest.mark.parametrize("seed", range(3))
def test_any_answers_end_the_questions_and_each_photo_ends_as_it_was_drawn(_messy, tmp_path, seed):
    dataset, rng = Dataset(shutil.copytree(_messy.path, tmp_path / "m")), random.Random(seed)
    panel, before = panel_of(dataset), _messy.samples
    steps = []
    for _ in range(25):
        if not (screens := panel.screens(QUESTIONS, None, 0, [])["screens"]):
            break
        screen = rng.choice(screens)
        if screen["type"] == "choice":
            choice = rng.choice([*screen["options"], {"reject": True}])
            steps += saved(panel, {"type": "choice", "key": screen["key"], "choice": choice})
            continue
        said = {
            path: rng.choice([own for own in tile["outcomes"] if own != "ask"])
            for path, tile in tiles(screen).items()
            if tile.get("doubted") or rng.random() < 0.2
        }
        steps += saved(panel, answer(screen, said))
        now = by_path(dataset)
        for path, outcome in said.items():
            assert (now.at[path, "status"] == "dropped") == (outcome == "drop")
            assert outcome != "move" or now.at[path, "subject"] == tiles(screen)[path]["to"]["name"]
        panel.recheck()
    assert dataset.status()["to_review"] == 0
    for step in reversed(list(filter(None, steps))):
        panel.undo(step)
    columns = ["status", "subject", "gender", "subject_confirmed"]
    assert dataset.samples[columns].equals(before[columns])
