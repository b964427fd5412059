import hashlib
import http.server
import io
import random
import shutil
import threading
import zipfile
from contextlib import suppress
from types import MappingProxyType

import numpy as np
import onnx
import pytest

from curate import CurateError, Dataset
from curate.dataset.installation import doctor
from curate.vision import batches, crops, download, models, packs, recognise, rewrite
from tests.weights import FILES, projected, weights


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `files` as the default pack, in the manner that `how` says."""
    over = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        how, sent, starts = "whole", 0, ()
        files = MappingProxyType(
            {"det.onnx": random.Random(0).randbytes(300_000), "rec.onnx": b"r"}
        )

        def do_GET(self):
            with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
                for name, data in self.files.items():
                    archive.writestr(
                        zipfile.ZipInfo(f"pack/{name}"), data + b"!" * (self.how == "altered")
                    )
            start = int(self.headers["Range"][6:-1]) * (self.how != "no ranges")
            Handler.starts += (start,)
            self.send_response({"absent": 404, "busy": 503, "no ranges": 200}.get(self.how, 206))
            self.send_header("Content-Length", str(buffer.tell() - start))
            self.end_headers()
            if self.how == "slow":
                over.wait(0.3)
            end = {"breaks": start + 70_000, "stalls": start + 170_000, "stuck": 70_000}.get(
                self.how
            )
            with suppress(OSError):
                self.wfile.write(buffer.getvalue()[start:end])
            if self.how == "stalls":
                over.wait(5)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("CURATE_MODELS_URL", f"http://127.0.0.1:{httpd.server_port}")
        monkeypatch.setenv("CURATE_CACHE", str(tmp_path))
        monkeypatch.delenv("CURATE_MODELS")
        monkeypatch.setattr(download, "STALL_SECONDS", 1)
        monkeypatch.setattr(download, "PAUSE_SECONDS", 0)
        yield Handler
        over.set()
        httpd.shutdown()


@pytest.fixture
def made_up(server, monkeypatch):
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in server.files.items()}
    monkeypatch.setitem(packs.OFFICIAL, packs.DEFAULT, hashes)
    return server


@pytest.mark.parametrize("how", ["whole", "slow", "breaks", "stalls"])
def test_the_default_pack_is_downloaded_once_over_any_working_line(made_up, caplog, how):
    made_up.how = how
    caplog.set_level("INFO")
    assert packs.choose(None).name == packs.DEFAULT and "non-commercial" in caplog.text
    starts = made_up.starts
    assert list(starts) == sorted(set(starts)) and (len(starts) > 1) == (
        how in ("breaks", "stalls")
    )
    assert packs.choose(None).name == packs.DEFAULT and made_up.starts == starts


@pytest.mark.parametrize(
    ("how", "cause"),
    [("altered", "checksum"), ("absent", "404"), ("busy", "503"), ("stuck", "goes on from")],
)
def test_a_failed_download_is_an_error_and_the_next_goes_on(made_up, tmp_path, how, cause):
    made_up.how = how
    with pytest.raises(CurateError, match=cause):
        packs.choose(None)
    assert not list(tmp_path.rglob("*.onnx"))
    made_up.how = "no ranges" if how == "busy" else "whole"
    assert packs.choose(None).name == packs.DEFAULT
    assert (made_up.starts[-1] > 0) == (how == "stuck")


@pytest.mark.long
def test_the_real_default_pack_works_through_the_download(data, server, fresh, demo):
    files = data / "models/det_500m.onnx", weights() / FILES[1]
    server.files = {file.name: file.read_bytes() for file in files}
    result = fresh.ingest(demo / "raw")
    assert result["models"] == packs.DEFAULT
    assert result["open_findings"] == Dataset(demo / "manifests").status()["open_findings"]


def test_a_described_recogniser_runs_the_checks_on_its_own_scale(fresh, demo, tmp_path):
    found = fresh.ingest(demo / "raw", models=projected(tmp_path / "models"))["open_findings"]
    assert (found["same_person"], found["wrong_subject"], found["duplicate"]) == (1, 1, 4)
    assert fresh.evaluate("verify")["roc_auc"] > 0.95


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("size = 160", "does not take"),
        ("sise = 1", "no key 'sise'"),
        ("std = [1, 2]", "`std` is"),
        ("= 1", "toml: "),
    ],
)
def test_a_wrong_description_names_its_fault(tmp_path, line, cause):
    for name in FILES:
        (tmp_path / name).symlink_to(weights() / name)
    (tmp_path / "recogniser.toml").write_text(f'file = "{FILES[1]}"\n{line}')
    with pytest.raises(CurateError, match=cause):
        recognise.on_cpu(packs.named(str(tmp_path)))


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_doctor_does_not_trust_a_cuda_that_cannot_start(monkeypatch, tmp_path):
    monkeypatch.setattr(batches, "providers", lambda: [batches.CUDA])
    checks = {own["name"]: own for own in doctor(tmp_path)["checks"]}
    assert checks["Models"]["detail"].endswith("found and embedded a face")
    assert not checks["Processor"]["ok"] and "uses the CPU" in checks["Processor"]["detail"]


def test_a_folder_works_under_any_file_names(tmp_path):
    with pytest.raises(CurateError, match="exactly one SCRFD"):
        packs.named(str(tmp_path))
    for name, other in zip(FILES, ("z.onnx", "a.ONNX"), strict=True):
        shutil.copy(weights() / name, tmp_path / other)
    assert packs.named(str(tmp_path)).key == packs.named(str(weights())).key


def test_the_rewritten_recogniser_computes_the_same():
    original = (weights() / FILES[1]).read_bytes()
    plain, fast = models.session(original), models.session(rewrite.blocked(original))
    feed = {
        plain.get_inputs()[0].name: np.random.default_rng(1)
        .uniform(-1, 1, (1, 3, 112, 112))
        .astype("f")
    }
    np.testing.assert_allclose(fast.run(None, feed)[0], plain.run(None, feed)[0], atol=1e-4)
    dense = [
        sum(
            w.dims[0] * w.dims[1]
            for w in onnx.load_from_string(data).graph.initializer
            if w.dims[2:] == [1, 1]
        )
        for data in (original, rewrite.blocked(original))
    ]
    assert dense[1] < dense[0] - 256**2


def test_the_rewrite_is_made_once_and_a_damaged_copy_of_it_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("CURATE_CACHE", str(tmp_path))
    pack, face = packs.named(str(weights())), [np.full((112, 112, 3), 90, np.uint8)]
    first = recognise.on_cpu.__wrapped__(pack).embed(face)
    (cached,) = tmp_path.glob("rewritten/*")
    monkeypatch.delattr(rewrite, "blocked")
    np.testing.assert_array_equal(recognise.on_cpu.__wrapped__(pack).embed(face), first)
    cached.write_bytes(cached.read_bytes()[:1000])
    np.testing.assert_allclose(recognise.on_cpu.__wrapped__(pack).embed(face), first, atol=1e-4)


def test_a_large_recogniser_is_not_rewritten(tmp_path, monkeypatch):
    monkeypatch.setenv("CURATE_CACHE", str(tmp_path))
    monkeypatch.setattr(recognise, "_MOST_REWRITTEN", 10_000_000)
    recognise.on_cpu.__wrapped__(packs.named(str(weights())))
    assert [folder.name for folder in tmp_path.iterdir()] == ["roles"]


def test_an_embedding_does_not_depend_on_its_batch():
    faces = np.random.default_rng(2).integers(0, 256, (7, 112, 112, 3), np.uint8)
    together, alone = ([{"crop": face} for face in faces] for _ in range(2))
    recogniser = recognise.on_cpu(packs.named(str(weights())))
    recogniser.fill(together)
    for row in alone:
        recogniser.fill([row])
    np.testing.assert_array_equal(*([row["vector"] for row in rows] for rows in (together, alone)))


def test_our_alignment_is_insightfaces():
    from insightface.utils.face_align import estimate_norm

    for seed in range(20):
        marks = crops.ARCFACE * 2 + np.random.default_rng(seed).normal(30, 6, (5, 2))
        np.testing.assert_allclose(
            crops.similarity(marks, crops.ARCFACE), estimate_norm(marks), atol=1e-3
        )
