"""The recogniser on CUDA against the CPU, on one machine. Run as: python -m benchmarks.gpu"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from curate import Dataset
from curate.dataset.ingesting import WorkerOptions, ingest
from curate.ingest.survey import Request
from curate.storage.facts import Facts, face_keys
from curate.storage.manifests import Manifests
from curate.vision import batches
from curate.vision.orl import orl

VARIANTS = 50


def _photos(raw: Path) -> None:
    """ORL's faces at LFW's size, each many times with noise."""
    rng = np.random.default_rng(0)
    for subject in (*range(1, 8), *range(10, 41)):
        for shot in range(1, 11):
            (frame := Image.new("L", (250, 250), 90)).paste(
                orl(subject, shot).resize((138, 168)), (56, 41)
            )
            for number in range(VARIANTS):
                noisy = (np.asarray(frame) + rng.normal(0, 3, (250, 250))).clip(0, 255)
                (folder := raw / f"s{subject}-{number}").mkdir(parents=True, exist_ok=True)
                Image.fromarray(noisy.astype(np.uint8)).convert("RGB").save(folder / f"{shot}.jpg")


def main() -> None:
    available, vectors = batches.providers(), []
    with tempfile.TemporaryDirectory() as work:
        _photos(raw := Path(work, "raw"))
        for workers in (os.cpu_count(), 4):
            for providers in (available, []):
                batches.providers = lambda providers=providers: providers
                manifests, start = Manifests(Path(tempfile.mkdtemp(dir=work))), time.perf_counter()
                result = ingest(
                    manifests, Request(raw), WorkerOptions(workers=workers, find_copies=False)
                )
                seconds = time.perf_counter() - start
                print(
                    f"{result['provider']}, {workers} workers: {result['files']:,} files in {seconds:.1f} s"
                )
                keys = face_keys(Dataset(manifests.root).samples)
                vectors.append(Facts(manifests, manifests.state().models["key"]).vectors(keys))
    print(f"The least cosine between the two: {np.einsum('ij,ij->i', *vectors[:2]).min():.6f}")


if __name__ == "__main__":
    main()
