import os
import re
import shlex
import shutil

import pytest
import typer.main

from curate import Dataset, errors
from curate.cli import app
from tests import generated
from tests.browser import reviewing
from tests.examples import BLOCK, Page, in_a_new_process
from tests.helpers import cli
from tests.weights import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [page for page in PAGES if re.search("```(console|pycon)", page.read_text("utf-8"))]


def test_the_generated_files_are_up_to_date():
    assert [
        path for path, text in generated.files().items() if (ROOT / path).read_text("utf-8") != text
    ] == [], "Run `make generate`."


def test_the_readme_runs_as_written(demo, tmp_path, monkeypatch):
    shutil.copytree(demo / "raw", tmp_path / "raw")
    monkeypatch.chdir(tmp_path)
    ran = 0
    for language, _, block in BLOCK.findall((ROOT / "README.md").read_text("utf-8")):
        if language == "python":
            exec(block)
        for line in re.findall(r"^curate .*", block, re.M):
            words, ran = shlex.split(line, comments=True)[1:], ran + 1
            if words == ["review"]:
                with reviewing(Dataset("manifests")):
                    pass
            else:
                cli(*words)
    assert ran == 5


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_give_the_output_that_is_shown(page, demo, tmp_path, monkeypatch):
    """Each page but the tutorial starts in the demo's folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CURATE_USER", "you")
    monkeypatch.setattr(errors, "_flags", page.name != "python.md")
    text, runner = page.read_text("utf-8"), Page()
    if page.name != "tutorial.md":
        shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
        Dataset().split(fresh=True)
    if page.name == "extending.md":  # It changes a copy of the package, which Python finds first.
        shutil.copytree(ROOT / "curate", tmp_path / "curate")
        runner = Page(in_a_new_process)
    real = runner.refreshed(text)
    if os.environ.get("CURATE_REWRITE_DOCS"):
        page.write_text(text := real, "utf-8")
    assert real == text, "Run `make generate`, and read what it changes."
    assert real.count("Error: ") == len(re.findall(r"# .*fails", real))


def options(command):
    own = {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
    return own.union({"--help"}, *map(options, getattr(command, "commands", {}).values()))


def unknown_words(line):
    """Those that are neither a command nor one of that command's options."""
    command, words = typer.main.get_command(app), line.removeprefix("curate ").split()
    while words and hasattr(command, "commands") and words[0].isalpha() and words[0].islower():
        if words[0] not in command.commands:
            return words[:1]
        command = command.commands[words.pop(0)]
    return [
        name for name in re.findall(r"(?<!\S)--[a-z][a-z-]*", line) if name not in options(command)
    ]


def test_an_option_must_belong_whole_to_its_own_command():
    assert unknown_words("curate split --fold 3 --seed 1 --augment 2") == ["--fold", "--augment"]
    assert unknown_words("curate label mrege a b") == ["mrege"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_options_exist(page):
    text = page.read_text("utf-8")
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    blocks = "\n".join(body for kind, _, body in BLOCK.findall(text) if kind in ("sh", "console"))
    lines = re.findall(r"^(?:\$ )?(curate .*)", blocks, re.M)
    lines += re.findall(r"`(curate [^`\n]*|--[^`\n]*)`", text)
    assert [word for line in lines for word in unknown_words(line)] == []
