import json
import subprocess
import sys

import pytest

from tests.examples import in_this_process
from tests.helpers import cli, cli_json


@pytest.mark.parametrize("offline", [False, True])
def test_the_demo_finds_what_it_planted_or_says_what_needs_a_pack(tmp_path, monkeypatch, offline):
    if offline:
        monkeypatch.delenv("CURATE_MODELS")
    said = cli("demo", cwd=tmp_path).stdout
    assert (said.count("found: "), said.count("needs a model pack")) == (
        (4, 2) if offline else (6, 0)
    )
    assert "Next: curate review --manifests curate-demo/manifests" in said
    assert list(tmp_path.glob("curate-demo/out/test/*/*.png"))


def test_each_command_prints_one_json_document_or_names_the_next(ds, demo, tmp_path, monkeypatch):
    monkeypatch.setenv("CURATE_MANIFESTS", str(ds.path))
    commands = [
        ["ingest", demo / "raw"],
        ["ingest", demo / "raw", "--dry-run"],
        ["findings"],
        ["people"],
        ["plan", "--people", "30", "--photos", "6"],
        ["label", "set", "gender", "f", "--where", "subject contains 1"],
        ["label", "drop", "s2/1.png"],
        ["undo"],
        ["label", "set", "gender", "m", "--where", "gender is null"],
        ["label", "accept", "--kind", "duplicate", "--min-score", "0.9"],
        *(
            ["log"],
            ["status"],
            ["split"],
            ["audit"],
            ["export", tmp_path / "out"],
            ["about", "--title", "T"],
        ),
        ["eval", "attribute", "gender", "--by", "gender", "--format", "latex"],
        *(["eval", "list"], ["report"], ["verify"], ["schemes"], ["models"], ["doctor"]),
    ]
    for words in commands:
        if words[0] in ("ingest", "export", "eval", "doctor"):  # Their libraries may print.
            assert isinstance(cli_json(*words), dict)
        else:
            assert isinstance(json.loads(in_this_process(["curate", *words, "--json"])), dict)
        said = in_this_process(["curate", *map(str, words)])
        assert said.splitlines()[-1].startswith("Next: ")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["status"], "Run `curate ingest DIR` first"),
        (["ingest", "nowhere"], "nowhere is not a folder"),
        (["ingest", ".", "--scheme"], "requires an argument"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(tmp_path, words, message):
    result = cli(*words, cwd=tmp_path, code=2)
    assert message in result.stderr and not result.stdout and not list(tmp_path.iterdir())


def test_a_name_cannot_steer_the_terminal(ds):
    ds.set("note", "\x1b[2Jboo", "s1/3.png")
    said = cli("log", "--manifests", ds.path).stdout + cli("status", "--manifests", ds.path).stdout
    assert "\x1b" not in said and r"\x1b[2Jboo" in said


def test_help_and_the_light_commands_import_nothing_heavy(ds):
    for words, heavy in (
        (["--help"], "pandas"),
        (["status", "--manifests", ds.path], "cv2"),
        (["split", "--manifests", ds.path], "fiftyone"),
    ):
        imports = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "curate", *words],
            capture_output=True,
            text=True,
        ).stderr
        assert "typer" in imports and f" {heavy}" not in imports


def test_workers_import_no_tables():
    script = (
        "import sys, curate.ingest.workers, curate.ingest.jobs; assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_missing_libgl_gives_the_one_line_fix(demo, tmp_path, monkeypatch):
    (tmp_path / "cv2.py").write_text(
        "raise ImportError('libGL.so.1: cannot open shared object file')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert (
        "opencv-python-headless"
        in cli("ingest", demo / "raw", "--manifests", tmp_path / "m", code=2).stderr
    )


def test_a_dry_run_in_bulk_shows_the_questions_and_only_counts_sure_copies(ds):
    words = ["curate", "label", "accept", "--dry-run", "--manifests", str(ds.path)]
    said = in_this_process([*words, "--min-score", "0.9"])
    assert "  wrong_subject  " in said and "  duplicate  " not in said
    assert "need no review, and which --kind lists: 4 duplicate" in said
    assert in_this_process([*words, "--kind", "duplicate"]).count("  duplicate  ") == 4


def test_a_hint_is_given_only_where_it_can_be_followed(ds, tmp_path, monkeypatch):
    monkeypatch.setenv("CURATE_MANIFESTS", str(ds.path))

    def said(*words):
        return in_this_process(["curate", *map(str, words)])

    assert "undo" not in said("label", "drop", "--where", "age > 100")
    assert "`curate eval verify --split many`" in said("split", "many")
    few = said("split", "few", "--subjects", 3)
    assert "closed-set" in few and "eval" not in few
    assert "Next: curate report" in said("export", tmp_path / "out", "--split", "few")
    assert "3 subjects are not on every side" in said(
        "audit", tmp_path / "out", "--protocol", "closed-set"
    )
