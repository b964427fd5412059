"""A vector for each sample and each of its augmented variants, cached in the manifests."""

import filecmp
import io
import os
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from curate.baselines import descriptors, hub_features, onnx_features
from curate.baselines.method import NETWORKS, Method
from curate.cache import write_cached
from curate.domain import schema as s
from curate.domain.faces import EYES, WHOLE_FRAME, shows_face
from curate.domain.row import Row
from curate.domain.tables import records
from curate.errors import CurateError, option, unknown
from curate.export.augment import variant
from curate.sources.samples import Sources
from curate.storage.facts import face_keys
from curate.storage.hashes import sha256_of
from curate.vision import packs, pictures, recognise
from curate.vision.opencv import Floats, Pixels, cv2

MOST_BYTES = 4_000_000_000
MOST_UNEMBEDDED = 0.05  # Beyond this share, embeddings are not the default.
# Each kind's usual crop and size.
_KINDS = {
    "arcface": ("aligned", 112),
    "pixels": ("aligned", 32),
    "hog": ("aligned", 64),
    "gabor": ("aligned", 32),
    "sift": ("aligned", 112),
    "geodesic": ("aligned", 112),
    "hf": ("face", None),
    "onnx": ("aligned", None),
}
_MERGES: dict[str, Callable[[list[Floats]], Any]] = {
    "concat": np.hstack,
    "min": np.minimum.reduce,
    "max": np.maximum.reduce,
    "mean": lambda layers: np.mean(layers, axis=0),
}
_ON_DEPTH = ("hog", "sift")  # For 3D scans.
_MOUTH = [7, 8, 9]  # Of the ten distances between landmarks, those among nose and mouth.


def complete(method: Method, rows: pd.DataFrame, sources: Sources, notes: list[str]) -> Method:
    """The method with the defaults that suit these samples."""
    faceless = (~shows_face(rows)).mean() > MOST_UNEMBEDDED
    crop = method.crop or ("none" if faceless and method.features != "arcface" else None)
    features, size = method.features, method.size
    if str(method.classifier).startswith(("cnn", "hybrid")):
        features, size = features or "pixels", size or 48
        if features != "pixels" or method.reduce:
            raise CurateError(
                f"This classifier learns from pixels. Leave out {option('features')} and {option('reduce')}."
            )
    embedded = sources.facts.has_recogniser and (rows["format"] == s.MESH).mean() <= MOST_UNEMBEDDED
    if features is None and (faceless or not embedded):
        features = "hog"
        notes.append(
            f"{(~shows_face(rows)).mean():.0%} of the samples have no detected face, "
            "so the features are HOG."
            if faceless
            else "These samples have no embeddings, so the features are HOG."
        )
    method = replace(method, features=features or "arcface")
    if method.kind not in _KINDS or (":" in str(method.features)) != (method.kind in NETWORKS):
        raise unknown(
            "kind of features", method.features, [*list(_KINDS)[:-2], "hf:NAME", "onnx:FILE"]
        )
    if method.merge and method.merge not in _MERGES:
        raise unknown("merge", method.merge, _MERGES)
    if method.kind == "arcface" and not sources.facts.has_recogniser:
        raise CurateError(
            f"`arcface` needs a recogniser, and `basic` has none. Try {option('features', 'hog')}."
        )
    network = hub_features if method.kind == "hf" else onnx_features
    crop, size = (
        crop or _KINDS[method.kind][0],
        size or _KINDS[method.kind][1] or network.input_size(method),
    )
    return replace(method, crop=crop, size=pictures.size_of(crop, size))


def _describer(method: Method, sources: Sources) -> Callable[[Pixels], list[Any]]:
    """It gives a vector for each layer."""
    if method.kind == "onnx":
        return onnx_features.OnnxFeatures(method)
    if method.kind == "hf":
        return hub_features.HubFeatures(method)
    if method.kind == "arcface":
        recogniser = recognise.on_cpu(packs.stored(sources.state.models))
        return lambda picture: [recogniser.embed([cv2.resize(picture, (112, 112))])[0]]
    return lambda picture: [getattr(descriptors, method.kind)(picture)]


def is_the_recogniser(method: Method, sources: Sources) -> bool:
    """Whether these are the features of the model that made the findings."""
    own = Path(sources.state.models.get("recogniser") or "")
    if method.kind == "onnx" and own.is_file():
        return filecmp.cmp(method.file, own, shallow=False)
    return method.kind == "arcface"


def _geodesics(method: Method, rows: pd.DataFrame, sources: Sources) -> Floats:
    if method.augment or (rows["format"] != s.MESH).any():
        raise CurateError(
            f"`geodesic` measures 3D scans as they are: no photos, and no {option('augment')}."
        )
    found = [sources.scans()[key]["geodesics"] or [None] * 10 for key in rows["sha256"]]
    distances = np.array(found, np.float32)
    return distances[:, _MOUTH] if method.crop == "mouth" else distances


def _cached(path: Path) -> dict[str, Floats]:
    with suppress(OSError, ValueError, zipfile.BadZipFile), np.load(path) as stored:
        return dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
    return {}


def _cache_files(method: Method, sources: Sources) -> list[Path]:
    """One for each layer, so that every merge of them takes one pass through the network."""
    model: object = sources.facts.folder
    if method.kind in NETWORKS:
        model = sha256_of(method.file) if method.kind == "onnx" else hub_features.identity(method)
    how = replace(method, features=method.kind, merge=None, reduce=None, classifier=None, augment=0)
    names = [s.opaque_id("", replace(how, layers=layer), model) for layer in method.each_layer]
    return [sources.facts.manifests.cache("features") / f"{name}.npz" for name in names]


def _merged(method: Method, layers: list[Floats]) -> Floats:
    if len(layers) == 1:
        return layers[0]
    widths = {name: own.shape[1] for name, own in zip(method.each_layer, layers, strict=True)}
    if method.merge not in (None, "concat") and len(set(widths.values())) > 1:
        told = ", ".join(f"{name} has {width:,}" for name, width in widths.items())
        raise CurateError(f"{option('merge', method.merge)} needs layers of one width: {told}.")
    return np.asarray(_MERGES[method.merge or "concat"](layers), np.float32)


def _computed(method: Method, rows: pd.DataFrame, sources: Sources, progress: bool) -> Floats:
    keys = rows["id"] + face_keys(rows) + "/" + rows["_variant"].astype("str")
    keys = keys.mask((rows["face_id"] == WHOLE_FRAME) & rows["box_w"].notna(), keys + EYES).tolist()
    files = _cache_files(method, sources)
    layers = [_cached(file) for file in files]
    todo = rows.assign(_key=keys)[[any(key not in known for known in layers) for key in keys]]
    if len(todo):
        describe, size = _describer(method, sources), int(method.size or 0)
        samples = records(todo.drop_duplicates("id"))
        variants = todo.groupby("id")[["_key", "_variant"]].agg(list).to_dict("index")

        def of_sample(row: Row) -> dict[str, list[Floats]]:
            on_depth = row["format"] == s.MESH and method.kind in _ON_DEPTH
            data = sources.renderings("depth")[row["sha256"]] if on_depth else sources.picture(row)
            picture, landmarks = pictures.cropped(data, row, str(method.crop), size)
            found = {}
            for key, number in zip(*variants[row["id"]].values(), strict=True):
                shown = (
                    variant(picture, landmarks, method.seed, row["id"], number)[0]
                    if number
                    else picture
                )
                found[key] = describe(
                    cv2.resize(shown, (size, size)) if method.crop == "none" else shown
                )
            return found

        first = next(iter(of_sample(samples[0]).values()))
        _merged(method, [vector[None] for vector in first])  # So that a misfit is refused at once.
        if (needed := sum(vector.nbytes for vector in first) * len(rows)) > MOST_BYTES:
            raise CurateError(
                f"These features would take {needed / 1e9:.0f} GB, over the limit of {MOST_BYTES / 1e9:.0f}. "
                f"Use a smaller {option('size')}, a narrower layer, fewer variants or a smaller split."
            )
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            for found in tqdm(
                pool.map(of_sample, samples),
                "Features",
                len(samples),
                False,
                disable=not progress,
                delay=1,
            ):
                for number, known in enumerate(layers):
                    known |= {key: vectors[number] for key, vectors in found.items()}
        finally:
            pool.shutdown(cancel_futures=True)
        for file, known in zip(files, layers, strict=True):
            np.savez(buffer := io.BytesIO(), keys=list(known), vectors=list(known.values()))
            write_cached(file, buffer.getbuffer())
    return _merged(method, [np.array([known[key] for key in keys], np.float32) for known in layers])


def extract(method: Method, rows: pd.DataFrame, sources: Sources, progress: bool) -> Floats:
    """One entry for each row, in the shape of its descriptor. `_variant` 0 is the sample itself."""
    if method.kind == "geodesic":
        return _geodesics(method, rows, sources)
    if (method.kind, method.crop) != ("arcface", "aligned") or (rows["format"] == s.MESH).any():
        return _computed(method, rows, sources, progress)
    vectors = sources.facts.vectors(face_keys(rows))
    if not vectors.shape[1]:
        raise CurateError(
            f"None of these samples has a detected face. Try {option('features', 'hog')}."
        )
    if (varied := (rows["_variant"] > 0).to_numpy()).any():
        vectors[varied] = _computed(method, rows[varied], sources, progress)
    return vectors
