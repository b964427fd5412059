import pandas as pd
import pytest

from curate.baselines import preset
from curate.report.grid import grids
from tests.helpers import cli, write

TWO_SESSIONS = pd.DataFrame(
    {"subject_id": "p", "session": ["1", "2"], "gender": ["male", "female"]}
)


@pytest.mark.parametrize("name", ["fage", "vpi-new", "jfad", "morph-feret"])
def test_each_preset_plans_its_runs_and_names_its_stand_ins(name):
    runs, said = preset.plan(preset.load(name), [], TWO_SESSIONS, {})
    assert len(runs) >= 4 and any(line.startswith("Stand-in") for line in said)
    assert not [
        run
        for run in runs
        if run.get("features") == "network" or any(isinstance(own, list) for own in run.values())
    ]


def test_vpi_new_has_each_layer_alone_with_no_pca_and_3nn_under_both_protocols():
    network = {"features": "hf:net", "layers": "fc6,fc7"}
    runs = preset.plan(preset.load("vpi-new"), [], TWO_SESSIONS, network)[0]
    best = [run for run in runs if run["classifier"] == "knn:k=3" and "reduce" not in run]
    assert {(run["layers"], run.get("protocol")) for run in best if run["task"] == "identify"} == {
        (layers, protocol) for layers in ("fc6", "fc7", "fc6,fc7") for protocol in (None, "session")
    }


def test_fage_runs_its_five_settings_honestly_and_carelessly(labelled):
    runs = labelled.preset("fage")["runs"]
    assert len(runs) == 5 and max(run["accuracy"] for run in runs) > 0.9
    assert all(run["split"] == "closed-set 70/10/20" and "naive" in run for run in runs)


@pytest.mark.long
def test_a_preset_is_printed_as_classifier_by_reduction(labelled, tmp_path):
    text = '[[runs]]\nreduce = ["none", "pca:2"]\nclassifier = ["knn", "bayes"]'
    file = write(tmp_path, {"mine.toml": text}) / "mine.toml"
    runs = labelled.preset(file, compare_naive=False)["runs"]
    [(_, (header, rows))] = grids(runs)
    for run in runs:
        [row] = [row for row in rows if row[1] == run["recipe"]["classifier"]]
        cell = row[header.index(run["recipe"]["reduce"] or "no reduction")]
        assert cell.startswith(f"{run['accuracy']:.2%}")
    said = cli("eval", "preset", file, "--format", "latex", "--manifests", labelled.path).stdout
    assert said.count("\\begin{tabular}") == 1 and cell.replace("%", "\\%") in said
