import io
import json
import os
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from PIL import Image

from curate import Dataset
from curate.domain.kinds import to_table
from curate.domain.state import Source, State, as_checked
from curate.storage.manifests import Manifests
from curate.vision.orl import orl
from curate.vision.packs import BASIC

CURATE = [sys.executable, "-m", "curate"]

# Without these two capabilities, permissions bind root too.
UNPRIVILEGED = (
    ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
)


def cli(*words, code=0, **more):
    result = subprocess.run(
        [*CURATE, *map(str, words)],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        **more,
    )
    assert result.returncode == code, result.stdout + result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def cli_json(*words, **more):
    return json.loads(cli(*words, "--json", **more).stdout)


def encoded(image, kind="JPEG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def portrait(subject=1, shot=1):
    """An ORL face in colour, off centre in a larger frame, so that every turn and flip shows."""
    frame = Image.new("RGB", (300, 360), (90, 110, 140))
    grey = np.asarray(orl(subject, shot).resize((184, 224), Image.BICUBIC))
    frame.paste(Image.fromarray((grey[..., None] * [1, 0.85, 0.75]).astype(np.uint8)), (30, 40))
    return frame


def write(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Image.Image):
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(root)


def people(subjects, shots=(1, 3, 5)):
    return {f"s{who}/{shot}.png": orl(who, shot) for who in subjects for shot in shots}


def by_path(dataset):
    return dataset.samples.set_index("path")


def finding(dataset, kind, path=None):
    found = dataset.findings(kind)
    return (found[found["path"] == path] if path else found).iloc[0]


def invented(root, rows, findings=()):
    """Manifests of samples that have no files, for what needs no pixels. `rows` has `subject`."""
    rows = pd.DataFrame(rows)
    ids = pd.Series([f"i{number:015x}" for number in range(len(rows))], dtype="str")
    usual = {
        "id": ids,
        "source": "raw",
        "path": ids + ".jpg",
        "first_path": ids,
        "sha256": ids,
        "present": True,
        "photo_group": ids,
        "face_id": "box",
        "face_count": 1,
        "quality": 0.9,
        "provisional": False,
    }
    files = pd.DataFrame({**usual, "subject_id": "p" + rows["subject"], **rows})
    state = State({"raw": Source(str(root), "folders")}, asdict(BASIC))
    manifests, detected = Manifests(root), to_table(findings)
    manifests.update(manifests.with_state(state), files=files, detected=detected)
    state.checked = as_checked(manifests.read("samples"))
    manifests.commit(manifests.with_state(state))
    return Dataset(root)


def placed(dataset, name="default"):
    return pd.read_parquet(dataset.path / f"splits/{name}.parquet").merge(dataset.samples, on="id")


def eventually(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.1)
    return result


def everything(folder):
    """Every file's bytes, and every table's cells, since Parquet is compressed."""
    files = [file for file in folder.rglob("*") if file.is_file()]
    cells = [
        json.dumps(pq.read_table(file).to_pylist(), default=lambda _: "")
        for file in files
        if file.suffix == ".parquet"
    ]
    return " ".join(
        [*map(str, files), *cells, *(file.read_bytes().decode("latin-1") for file in files)]
    )
