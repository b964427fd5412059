"""What somebody in a notebook has at hand, gets back, and is left with."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_origin, get_type_hints, is_typeddict

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from curate import CurateError, Dataset, choices, results
from curate.dataset.exporting import FORMATS
from curate.splits.recipe import DEFAULT_RATIOS
from curate.vision.decode import decode
from curate.vision.pictures import SIZES
from tests.helpers import by_path, cli, cli_json, encoded, people, portrait, write
from tests.weights import ROOT


@pytest.mark.parametrize(
    "given",
    [
        lambda rows: rows,
        lambda rows: rows["id"],
        lambda rows: rows["path"].to_numpy(),
        lambda rows: rows.set_index("id").index,
        lambda rows: set(rows["id"]),
        lambda rows: map(Path, rows["path"]),
        lambda rows: rows.to_dict("records"),
        lambda rows: [row for _, row in rows.iterrows()],
        lambda rows: [*rows["id"], np.nan],
    ],
)
def test_samples_can_be_named_in_any_usual_way(ds, given):
    rows = ds.samples.query("subject == 's12'").head(2)
    ds.drop(given(rows))
    assert ds.samples.query("status == 'dropped'")["id"].tolist() == rows["id"].tolist()


def test_a_sample_can_be_named_by_its_file_from_anywhere(ds, demo, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(demo / "raw")
    ds.drop(demo / "raw/s12/1.png")
    ds.drop(tmp_path / "link/s13/1.png")
    monkeypatch.chdir(demo / "raw/s14")
    ds.drop(["1.png", Path("../s15/1.png")])
    dropped = by_path(ds).query("status == 'dropped'").index.tolist()
    assert dropped == ["s12/1.png", "s13/1.png", "s14/1.png", "s15/1.png"]


def test_it_takes_its_own_output(ds):
    assert ds.evidence(ds.findings().iloc[0])
    ds.reject(ds.findings("wrong_subject").iloc[0])
    ds.accept(ds.findings("same_person")["id"], value=np.nan)
    assert ds.findings("wrong_subject").empty and "s41" not in set(ds.samples["subject"])
    ds.undo(ds.log()["step"].max())
    ds.merge(ds.samples.query("subject == 's41'").iloc[0], into="s7")
    assert "s41" not in set(ds.samples["subject"])
    assert ds.choose_face("s12/1.png", ds.faces("s12/1.png")[0])["step"]
    with pytest.raises(CurateError, match="not one of the faces"):
        ds.choose_face("s13/1.png", ds.faces("s12/1.png")[0])
    made = ds.split(
        "some", names=ds.samples["subject"].unique()[:6], seed=np.int64(3), folds=np.int8(2)
    )
    assert sum(side["subjects"] for side in made["sides"].values()) == 6
    with pytest.raises(CurateError, match="mask"):
        ds.drop(ds.samples["subject"] == "s12")


@pytest.mark.parametrize("null", [None, np.nan, pd.NA, pd.NaT, np.float32("nan")])
def test_a_null_clears_a_label_and_a_whole_float_is_a_number(ds, null):
    ds.set("session", np.float64(2), "s12/1.png")
    assert by_path(ds).at["s12/1.png", "session"] == "2"
    ds.set("session", null, "s12/1.png")
    assert ds.samples["session"].isna().all()


def test_errors_name_keywords_in_python_and_flags_in_the_terminal(ds):
    with pytest.raises(CurateError, match=r"^`min_photos` is 0"):
        ds.split("new", min_photos=0)
    said = cli("split", "new", "--min-photos", 0, "--manifests", ds.path, code=2).stderr
    assert "--min-photos is 0" in said


def test_no_message_outside_the_command_line_spells_a_flag_itself():
    def texts(node):
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if is_docstring or getattr(getattr(node, "func", None), "id", "") == "either":
            return []
        own = [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []
        return own + [text for child in ast.iter_child_nodes(node) for text in texts(child)]

    ours = set(re.findall(r"--[a-z-]+", (ROOT / "docs/cli.md").read_text("utf-8")))
    assert [
        (file.name, text)
        for file in (ROOT / "curate").rglob("*.py")
        if file.parent.name != "cli" and file.name != "mongodb.py"
        for text in texts(ast.parse(file.read_text("utf-8")))
        if ours & set(re.findall(r"--[a-z-]+", text))
    ] == []


def test_a_repeated_option_adds_up_or_is_refused(ds, tmp_path):
    raw = write(tmp_path / "two", {"ann_30.png": portrait(1), "41-bo.png": portrait(2)})
    patterns = ["--pattern", "{subject}_{age}", "--pattern", "{age}-{subject}"]
    read = cli_json("ingest", raw, "--dry-run", *patterns, "--manifests", tmp_path / "m")
    assert {row["subject"]: row["age"] for row in read["examples"]} == {"ann": 30, "bo": 41}
    twice = ["--classifier", "knn", "--classifier=svm", "--manifests", ds.path]
    assert "--classifier is given 2 times" in cli("eval", "identify", *twice, code=2).stderr


def test_every_keyword_is_named_and_the_choices_are_the_real_ones():
    for name, method in inspect.getmembers(Dataset, inspect.isfunction):
        assert inspect.getfullargspec(inspect.unwrap(method)).varkw is None, name
    with pytest.raises(TypeError, match="corp"):
        Dataset().export("out", corp="face")
    keywords = inspect.getfullargspec(Dataset.evaluate).kwonlyargs
    tasks = get_args(choices.Task)
    assert set(keywords) == {name for task in tasks for name in choices.EVAL_OPTIONS[task]}
    assert inspect.getfullargspec(Dataset.preset).kwonlyargs == list(choices.EVAL_OPTIONS["preset"])
    for choice, real in (
        (choices.Format, [*FORMATS, "links"]),
        (choices.Crop, SIZES),
        (choices.Protocol, DEFAULT_RATIOS),
    ):
        assert set(get_args(choice)) == set(real)


def conforms(value, kind):
    if is_typeddict(kind):
        if value is None:
            return False
        hints = get_type_hints(kind)
        keys = {key for key in value if not key.startswith("tar_at_far")}
        assert kind.__required_keys__ <= keys <= set(hints), (kind, keys ^ set(hints))
        return all(conforms(value[key], hints[key]) for key in keys)
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (dict, list):
        items = value.values() if origin is dict else value
        return isinstance(value, origin) and all(conforms(item, parts[-1]) for item in items)
    if parts:
        return any(
            value == part or (not isinstance(part, str) and conforms(value, part)) for part in parts
        )
    return kind is results.Any or isinstance(value, kind)


def test_results_have_the_fields_that_their_types_state(project):
    with project.ds as ds:
        sheet = project.sheet("subject,gender\ns1,f\ns2,m\ns3,f\ns4,m\ns5,f\ns6,m\n")
        sides = write(
            project.root / "sides",
            {
                f"{side}/{name}": image
                for side in ("train", "test")
                for name, image in people([1]).items()
            },
        )
        for result, kind in [
            (project.ingest(dry_run=True), results.Preview),
            (project.ingest(labels=sheet), results.Ingested),
            (ds.split(ratios="50/50", fresh=True), results.SplitMade),
            (ds.release("v1"), results.Released),
            (ds.plan(each="gender=4", photos=5), results.Progress),
            (ds.pull(project.copy(project.root.with_name("copy")).ds.path), results.Pulled),
            (ds.set("age", 3, "s1/1.jpg"), results.Decided),
            (ds.diff("v1"), results.Diff),
            (ds.undo(), results.Decided),
            (ds.audit(), results.Audit),
            (ds.audit_folder(sides), results.Audit),
            (ds.export(project.root / "out"), results.Exported),
            (ds.evaluate("verify", by="gender", compare_naive=True), results.Run),
            (ds.evaluate("attribute", "gender"), results.Run),
            (ds.evaluate("identify"), results.Run),
            (ds.runs(), list[results.Run]),
            (ds.report(), results.Report),
            (ds.verify(), results.Verified),
            (ds.remove_sheet(sheet), results.RemovedSheet),
            (ds.forget("s1", confirm=True), results.Erasure),
            (ds.remove_source("raw"), results.RemovedSource),
        ]:
            assert conforms(result, kind), (kind, result)


HOST = """
import gc, logging, os, random, signal, sys, warnings
import numpy, PIL.Image, rich.style  # The last draws a random number when imported.
import curate

def settings():
    shown = warnings.catch_warnings(record=True)
    with shown as caught:
        warnings.warn(f"the host's own, {len(sys.modules)}")
    return (
        len(caught), PIL.Image.MAX_IMAGE_PIXELS, gc.get_threshold(), os.getcwd(), random.getstate(),
        numpy.random.get_state()[1].tolist(), signal.getsignal(signal.SIGINT),
        logging.root.level, list(logging.root.handlers), numpy.geterr(),
    )

before, ds = settings(), curate.Dataset(sys.argv[1])
ds.export(sys.argv[2], crop="face", augment=1)
ds.evaluate("identify", features="hog", classifier="forest")
ds.choose_face("s12/1.png", [0.1, 0.1, 0.8, 0.8])
ds.report()
changed = [number for number, now in enumerate(settings()) if now != before[number]]
assert before[0] == 1 and not changed, changed
"""


@pytest.mark.pool
def test_the_host_process_is_left_as_it_was(ds, tmp_path):
    subprocess.run([sys.executable, "-c", HOST, ds.path, tmp_path / "out"], check=True)


def test_the_hosts_pixel_limit_neither_binds_us_nor_changes(monkeypatch):
    data = encoded(portrait(), "TIFF")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert decode(data).width == 300
    assert Image.MAX_IMAGE_PIXELS == 1000
