"""The pairs of files that general tools call duplicates, each at its usual setting."""

import contextlib
import io
import itertools
import logging
import sys
import types
import warnings
import zipfile

import imagehash
import numpy as np
from PIL import Image

from curate.storage.facts import Facts, face_keys
from curate.storage.manifests import Manifests
from tests.weights import ROOT, wheel


def by_imagehash(files):
    bits = np.array([imagehash.phash(Image.open(file)).hash.ravel() for file in files], float)
    close = np.triu(bits @ (1 - bits.T) + (1 - bits) @ bits.T <= 6, 1)
    return {frozenset((files[a], files[b])) for a, b in zip(*np.nonzero(close), strict=True)}


def by_imagededup(files):
    """Its hashing, from the unpacked wheel, since its CNN would bring torchvision along."""
    folder = ROOT / ".cache/imagededup"
    if not folder.exists():
        zipfile.ZipFile(wheel("imagededup==0.3.3.post2", folder)).extractall(folder)
    sys.path.append(str(folder))
    sys.modules["imagededup.methods.cnn"] = types.SimpleNamespace(CNN=None)
    sys.modules["imagededup.utils.models"] = types.SimpleNamespace(CustomModel=None)
    from imagededup.methods import PHash

    logging.disable(logging.INFO)
    hasher = PHash(verbose=False)
    hashes = {
        file: hasher.encode_image(image_array=np.asarray(Image.open(file).convert("RGB")))
        for file in files
    }
    with warnings.catch_warnings(action="ignore"):
        found = hasher.find_duplicates(encoding_map=hashes)
    return {frozenset((a, b)) for a in found for b in found[a]}


def by_cleanvision(files):
    from cleanvision import Imagelab

    kinds = ("exact_duplicates", "near_duplicates")
    with contextlib.redirect_stdout(quiet := io.StringIO()), contextlib.redirect_stderr(quiet):
        lab = Imagelab(filepaths=files, verbose=False)
        lab.find_issues({kind: {} for kind in kinds}, verbose=False)
    groups = [group for kind in kinds for group in lab.info[kind]["sets"]]
    return {frozenset(pair) for group in groups for pair in itertools.combinations(group, 2)}


def by_embedding(dataset, least=0.9):
    """A plain threshold on the face embeddings that an ingest stored. It gives paths under the source."""
    manifests, samples = Manifests(dataset.path), dataset.samples.dropna(subset="face_id")
    vectors = Facts(manifests, manifests.state().models["key"]).vectors(face_keys(samples))
    paths, close = samples["path"].tolist(), np.triu(vectors @ vectors.T >= least, 1)
    return {frozenset((paths[a], paths[b])) for a, b in zip(*np.nonzero(close), strict=True)}


PEERS = {"imagehash": by_imagehash, "imagededup": by_imagededup, "CleanVision": by_cleanvision}
