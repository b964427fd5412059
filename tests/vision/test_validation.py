"""A recognizer that cannot separate ORL's identities is refused wherever it would be used."""

import re
import shutil
from dataclasses import asdict

import numpy as np
import pytest

from curate import CurateError
from curate.dataset import installation
from curate.storage.manifests import Manifests
from curate.vision import detect, packs, validation
from tests.helpers import people, write
from tests.weights import FILES, create_variant_pack, projected, weights

REFUSAL = r"true match rate is \d+\.\d% .* minimum is 95%.*recogniser\.toml, set `mean = 0`"


@pytest.fixture(scope="module")
def misscaled_directory(tmp_path_factory):
    """A recognizer that takes 0 to 255, as SFace does, with the default description."""
    return create_variant_pack(tmp_path_factory.mktemp("misscaled"), expected_range="0..255")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CURATE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_true_match_rate_counts_genuine_pairs_above_the_impostors():
    embeddings, subject_ids = np.eye(4)[[0, 0, 1, 1, 2, 3]], np.array([0, 0, 1, 1, 2, 2])
    assert validation.compute_true_match_rate(embeddings, subject_ids) == pytest.approx(2 / 3)


@pytest.mark.parametrize("value", [0.5, np.nan])
def test_true_match_rate_of_degenerate_embeddings_is_zero(value):
    assert validation.compute_true_match_rate(np.full((6, 4), value), np.arange(6) // 2) == 0


def test_real_weights_match_every_genuine_pair():
    assert validation.measure_true_match_rate(packs.named(str(weights()))) == 1


def test_official_default_pack_matches_every_genuine_pair(data, tmp_path):
    for path in (data / "models/det_500m.onnx", weights() / FILES[1]):
        (tmp_path / path.name).symlink_to(path)
    pack = packs.named(str(tmp_path))
    assert packs.is_official_key(pack.key)
    assert validation.measure_true_match_rate(pack) == 1


def test_recognizer_with_128_dimensions_passes(tmp_path):
    validation.validate_pack(packs.named(str(projected(tmp_path))))


@pytest.mark.parametrize(
    "variant",
    [
        {"described_range": "0..255"},
        {"described_range": "-0.2..1.8"},  # It separates ORL's faces at their original exposure.
        {"layout": "reshaped"},
        {"random_weights": True},
    ],
    ids=str,
)
def test_faulty_recognizer_is_refused(tmp_path, variant):
    with pytest.raises(CurateError, match=REFUSAL):
        packs.choose(str(create_variant_pack(tmp_path, **variant)))


def test_every_command_that_takes_models_refuses(misscaled_directory, fresh, tmp_path):
    raw = write(tmp_path / "raw", {f"train/{name}": image for name, image in people([1]).items()})
    write(raw, {f"test/{name}": image for name, image in people([2]).items()})
    for command in (
        lambda models: fresh.ingest(raw, models=models),
        lambda models: fresh.audit_folder(raw, models=models),
        lambda models: fresh.overlap(raw / "train", [raw / "test"], models=models),
        installation.models,
    ):
        with pytest.raises(CurateError, match=REFUSAL):
            command(str(misscaled_directory))


def test_dataset_ingested_without_validation_is_refused_until_the_description_is_fixed(
    fresh, tmp_path, monkeypatch
):
    directory = create_variant_pack(tmp_path / "models", expected_range="0..255")
    monkeypatch.setenv("CURATE_MODELS", str(directory))
    raw = write(tmp_path / "raw", people([1, 2]))
    with monkeypatch.context() as patch:
        patch.setattr(validation, "validate_pack", lambda pack: None)
        fresh.ingest(raw)
    state = (manifests := Manifests(fresh.path)).state()
    del state.models[validation.VALIDATED_KEY]
    manifests.commit(manifests.with_state(state))
    for command in (fresh.split, fresh.audit, lambda: fresh.export(tmp_path / "out", whole=True)):
        with pytest.raises(CurateError, match=REFUSAL):
            command()
    checks = {check["name"]: check for check in installation.doctor(fresh.path)["checks"]}
    for name in ("Models", "Dataset"):
        assert not checks[name]["ok"] and re.search(REFUSAL, checks[name]["detail"])

    (directory / "recogniser.toml").write_text('file = "variant.onnx"\nmean = 0\nstd = 1\n')
    assert fresh.ingest(raw)["measured"] == 6
    shutil.rmtree(directory)
    monkeypatch.setenv("CURATE_CACHE", str(tmp_path / "another machine"))
    assert fresh.split(ratios="50/50")["guarantee"] == "subject-disjoint, checked by face"


def test_cached_result_needs_no_model_files():
    pack = packs.choose(str(weights()))
    validation.validate_dataset_models({**asdict(pack), "detector": "gone", "recogniser": "gone"})


def test_official_pack_and_basic_are_not_run(empty_cache):
    key = packs._compute_key(*packs.OFFICIAL["buffalo_l"].values())
    for models in ({}, asdict(packs.BASIC), asdict(packs.Pack("buffalo_l", key, "gone", "gone"))):
        validation.validate_dataset_models(models)
    assert not empty_cache.exists()


@pytest.mark.parametrize("file_name", ["absent.onnx", FILES[1]])
def test_missing_or_replaced_model_file_is_not_cached_as_passed(
    misscaled_directory, empty_cache, file_name
):
    models = asdict(packs.named(str(misscaled_directory)))
    with pytest.raises(validation.ValidationUnavailable, match="missing or have changed"):
        validation.validate_dataset_models({**models, "recogniser": str(weights() / file_name)})
    assert not (empty_cache / "validations").exists()


def test_detector_that_finds_no_face_is_not_cached_as_passed(empty_cache, monkeypatch):
    monkeypatch.setattr(detect, "at_size", lambda *arguments: [])
    with pytest.raises(validation.ValidationUnavailable, match="in 0 of 160 ORL portraits"):
        packs.choose(str(weights()))
    assert not (empty_cache / "validations").exists()
