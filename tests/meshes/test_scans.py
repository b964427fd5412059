import json

import numpy as np
import pandas as pd
import pytest
import trimesh
from PIL import Image

from benchmarks.heads import Heads, moved
from curate import CurateError, Dataset
from curate.meshes import render, scan, shape, surface
from curate.sources import folder
from curate.vision import models, packs
from curate.vision.orl import orl
from tests.helpers import by_path, write


def relief(who, hole=False):
    """An ORL face as the texture of a dome with a nose."""
    x, y = (
        axis.ravel() for axis in np.meshgrid(np.linspace(-1, 1, 50), np.linspace(-1.2, 1.2, 60))
    )
    z = 0.8 * np.exp(-(x**2 + y**2 / 2) * (0.6 + who / 50)) + 0.25 * np.exp(
        -(x**2 / 0.03 + (y + 0.35) ** 2 / 0.08)
    )
    corner = np.arange(3000).reshape(60, 50)[:-1, :-1].ravel()
    corner = corner[np.hypot(x - 0.25, y + 0.3)[corner] > 0.2 * hole]
    faces = np.r_[np.c_[corner, corner + 1, corner + 51], np.c_[corner, corner + 51, corner + 50]]
    visual = trimesh.visual.TextureVisuals(
        np.c_[x / 2.02 + 0.5, y / 2.42 + 0.5], image=orl(who, 1).convert("RGB")
    )
    return trimesh.Trimesh(np.c_[x, y, z], faces, visual=visual, process=False)


def elsewhere(mesh, seed):
    mesh = mesh.copy()
    mesh.vertices = moved(mesh.vertices, np.random.default_rng(seed))
    return mesh


def lay_out(raw):
    for who in (1, 5, 10):
        (raw / f"s{who}").mkdir(parents=True)
        elsewhere(relief(who, hole=who == 10), who).export(raw / f"s{who}/scan.obj")
    for seed, suffix in enumerate(("stl", "ply", "off", "glb")):
        copy = elsewhere(relief(1), seed + 20)
        trimesh.Trimesh(copy.vertices, copy.faces[::-1]).export(raw / f"s1/copy.{suffix}")
    trimesh.creation.box().export(raw / "s5/box.stl")
    return write(
        raw,
        {
            "s5/cut.glb": (raw / "s1/copy.glb").read_bytes()[:2000],
            "s5/points.obj": "v 0 0 0\nv 1 1 1\n",
        },
    )


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    root = tmp_path_factory.mktemp("scans")
    dataset = Dataset(root / "manifests")
    dataset.ingest(lay_out(root / "raw"))
    return dataset


def test_scans_are_samples_and_their_textures_are_not(scans):
    assert by_path(scans)["status"].to_dict() == {
        **{f"s{who}/scan.obj": "kept" for who in (1, 5, 10)},
        **{f"s1/copy.{suffix}": "duplicate" for suffix in ("stl", "ply", "off", "glb")},
        "s5/box.stl": "no_face",
        "s5/cut.glb": "unreadable",
        "s5/points.obj": "unreadable",
    }
    assert "point cloud" in by_path(scans).at["s5/points.obj", "reason"]
    assert scans.findings("low_quality")["path"].tolist() == ["s10/scan.obj"]
    assert "3D scans" in scans.not_run["same_person"]


def test_an_export_has_the_view_and_the_mesh_facing_forward(scans, tmp_path):
    scans.split()
    scans.export(tmp_path / "out")
    row = pd.read_parquet(tmp_path / "out/index.parquet").iloc[0]
    mesh = trimesh.load_mesh(tmp_path / "out" / row["mesh_path"])
    assert Image.open(tmp_path / "out" / row["file_name"]).size == (256, 256)
    assert (
        mesh.visual.kind == "texture"
        and np.average(mesh.face_normals[:, 2], weights=mesh.area_faces) > 0.7
    )
    assert (mesh.visual.material.baseColorFactor, mesh.visual.material.metallicFactor) == (None, 0)


def test_scans_in_the_fiftyone_format_are_scenes(scans, tmp_path):
    scans.export(tmp_path / "out", format="fiftyone", whole=True)
    assert json.loads((tmp_path / "out/metadata.json").read_text())["media_type"] == "3d"
    scene = (
        tmp_path
        / "out"
        / json.loads((tmp_path / "out/samples.json").read_text())["samples"][0]["filepath"]
    )
    assert (scene.parent / json.loads(scene.read_text())["children"][0]["gltfPath"]).is_file()


def test_without_the_extra_scans_are_counted_and_it_is_named(fresh, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_reads_scans", lambda: False)
    with pytest.raises(CurateError, match=r"3D scans, which need .*\[mesh\].* \(1\)"):
        fresh.ingest(write(tmp_path / "raw", {"a/1.ply": "ply"}))


def test_geodesics_on_a_sphere():
    ball = trimesh.creation.icosphere(5, 1.5)
    view = render.render(surface.Surface(ball.vertices, ball.faces), np.eye(4), 4.4, 256)
    marks = np.array([[80.0, 90], [175, 95], [128, 130], [95, 180], [160, 175]])
    points = view.lifted(marks) / 1.5
    exact = 1.5 * np.arccos((points @ points.T)[np.triu_indices(5, 1)])
    np.testing.assert_allclose(shape.geodesics(view, marks), exact, rtol=0.01)


@pytest.mark.parametrize("person", range(100, 104))
def test_a_head_is_found_any_way_round_despite_a_loose_piece(data, tmp_path, person):
    heads = Heads(data)
    vertices = moved(heads.vertices(person, np.zeros(4)), np.random.default_rng(person))
    truth = heads.landmarks(vertices)
    eyes = np.linalg.norm(truth[0] - truth[1])
    speck = trimesh.creation.box([eyes / 5] * 3).apply_translation(truth[0] + 40 * eyes)
    (trimesh.Trimesh(vertices, heads.model["triangles"], process=False) + speck).export(
        tmp_path / "head.ply"
    )
    found = scan.measure(tmp_path / "head.ply", models.load(packs.choose(None)))["scans"][0]
    assert (
        np.linalg.norm(np.reshape(found["landmarks"], (5, 3)) - truth, axis=1).mean() < 0.08 * eyes
    )
