"""What a user would write without curate. Run as: python -m benchmarks.rivals NAME FOLDER [OUT]"""

import hashlib
import json
import multiprocessing
import os
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
_app = None


def _start(threads=None, **prepare):
    import cv2
    import onnxruntime
    from insightface.app import FaceAnalysis

    from tests.weights import weights

    global _app
    options = None
    if threads:
        cv2.setNumThreads(threads)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = threads
    _app = FaceAnalysis(
        str(weights()),
        allowed_modules=["detection", "recognition"],
        providers=["CPUExecutionProvider"],
        sess_options=options,
    )
    _app.prepare(ctx_id=0, **prepare)


def _files(folder):
    return sorted(file for file in folder.rglob("*") if file.is_file())


def _one(file):
    import cv2
    import imagehash
    from PIL import Image

    digest, pixels = hashlib.sha256(file.read_bytes()).hexdigest(), cv2.imread(str(file))
    if pixels is None:
        return file.stem, digest, None, None
    phash = imagehash.phash(Image.fromarray(pixels[..., ::-1]))
    centre = complex(*pixels.shape[1::-1]) / 2
    faces = sorted(
        _app.get(pixels),
        key=lambda face: abs(complex(*(face.bbox[:2] + face.bbox[2:]) / 2) - centre),
    )
    return file.stem, digest, str(phash), faces[0].normed_embedding.tolist() if faces else None


def stock(folder, out):
    _start()
    out.write_text(json.dumps([_one(file) for file in _files(folder)]))


def _start_tuned():
    _start(1, det_size=(320, 320))


def tuned(folder, out):
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with multiprocessing.Pool(initializer=_start_tuned) as pool:
        out.write_text(json.dumps(pool.map(_one, _files(folder), 8)))


def crops(listing, out):
    """A plain loop that is given the landmarks."""
    import cv2
    import numpy as np

    job = json.loads(listing.read_text())
    out.mkdir()
    for number, (file, landmarks) in enumerate(job["faces"]):
        matrix = cv2.estimateAffinePartial2D(
            np.array(landmarks), np.array(job["template"]), method=cv2.LMEDS
        )[0]
        cv2.imwrite(
            str(out / f"{number}.jpg"), cv2.warpAffine(cv2.imread(file), matrix, (112, 112))
        )


def _start_recogniser():
    import onnxruntime

    from tests.weights import FILES, weights

    global _app
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    _app = onnxruntime.InferenceSession(weights() / FILES[1], options)


def _batch(images):
    import cv2
    import numpy as np

    crops = [cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) for data in images]
    blob = cv2.dnn.blobFromImages(crops, 1 / 127.5, (112, 112), (127.5,) * 3, swapRB=True)
    vectors = _app.run(None, {_app.get_inputs()[0].name: blob})[0]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _embedded(pool, rec):
    import struct

    import numpy as np

    data, labels, images = rec.read_bytes(), [], []
    for line in rec.with_suffix(".idx").read_text().splitlines():
        length, count, label, _, _, first = struct.unpack_from(
            "<4xIIfQQf", data, at := int(line.split()[1])
        )
        if image := data[at + 32 + 4 * count : at + 8 + length]:
            labels.append(first if count else label)
            images.append(image)
    batches = [images[start : start + 8] for start in range(0, len(images), 8)]
    return np.array(labels), np.vstack(pool.map(_batch, batches, 4))


def records(*files):
    """Embeds every aligned crop. Given two sets, it then matches their people's means."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with multiprocessing.Pool(initializer=_start_recogniser) as pool:
        sets = [_embedded(pool, file) for file in files]
    if len(sets) == 2:
        import faiss
        import numpy as np

        means = [np.array([v[who == one].mean(0) for one in np.unique(who)]) for who, v in sets]
        for own in means:
            faiss.normalize_L2(own)
        print((faiss.knn(*means, 1, faiss.METRIC_INNER_PRODUCT)[0] > 0.45).sum())


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
