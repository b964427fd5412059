import gc
import os
import shutil

import pytest

from curate import Dataset
from curate.dataset.demo import lay_out
from curate.ingest.workers import InProcess, Workers
from tests.messy import made
from tests.project import Project
from tests.weights import DATA, weights

gc.set_threshold(100_000)  # With FiftyOne and torch loaded, each full collection is slow.


@pytest.fixture(scope="session", autouse=True)
def _own_world(tmp_path_factory):
    """No test sees the user's cache, database or plugins, or downloads from outside loopback."""
    home = tmp_path_factory.mktemp("home")
    for name in ("CURATE_MANIFESTS", "FIFTYONE_DATABASE_URI"):
        os.environ.pop(name, None)
    os.environ.update(
        CURATE_MODELS=str(weights()),
        CURATE_CACHE=str(home / "cache"),
        CURATE_MODELS_URL="http://127.0.0.1:1",
        CURATE_USER="tester",
        FIFTYONE_DATABASE_DIR=str(home / "database"),
        FIFTYONE_PLUGINS_DIR=str(home / "plugins"),
        HF_HOME=str(home / "hf"),
        HF_HUB_OFFLINE="1",
        HOME=str(home),
        no_proxy="127.0.0.1,localhost",
    )


@pytest.fixture(scope="session")
def data():
    if not (DATA / "lfw").is_dir():
        pytest.skip("The research data is absent. Point CURATE_TEST_DATA at it.")
    return DATA


@pytest.fixture(scope="session")
def demo(_own_world, tmp_path_factory):
    """The demo's folder, ingested and split. Tests only read it."""
    root = tmp_path_factory.mktemp("demo")
    lay_out(root / "raw")
    dataset = Dataset(root / "manifests")
    dataset.ingest(root / "raw")
    dataset.split(ratios="60/20/20")
    return root


@pytest.fixture
def ds(demo, tmp_path):
    """A copy of the demo's manifests, over the shared photos."""
    return Dataset(shutil.copytree(demo / "manifests", tmp_path / "manifests"))


@pytest.fixture
def raw(demo, ds, tmp_path):
    """A copy of the demo's photos, which `ds` now reads."""
    folder = shutil.copytree(demo / "raw", tmp_path / "raw")
    ds.ingest(folder)
    return folder


@pytest.fixture(scope="session")
def _messy(_own_world, tmp_path_factory):
    return made(tmp_path_factory.mktemp("messy"))


@pytest.fixture
def messy(_messy, tmp_path):
    """Manifests with a question for every kind of screen."""
    return Dataset(shutil.copytree(_messy.path, tmp_path / "manifests"))


@pytest.fixture
def fresh(tmp_path):
    return Dataset(tmp_path / "new")


@pytest.fixture(autouse=True)
def _in_process(request, monkeypatch):
    """The real models, without the seconds that a pool takes to start at each small ingest."""
    if not request.node.get_closest_marker("pool"):
        monkeypatch.setattr(Workers, "map", InProcess.map)


@pytest.fixture(scope="session")
def _project(_own_world, tmp_path_factory):
    return Project.made(tmp_path_factory.mktemp("project"))


@pytest.fixture
def project(_project, tmp_path):
    """Six people with four photos each, ingested and split."""
    return _project.copy(tmp_path / "project")
