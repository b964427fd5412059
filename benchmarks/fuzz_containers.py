"""Fuzz one container parser with atheris, through listing, reading and labelling.

    pip install atheris
    nice -n 19 python -m benchmarks.fuzz_containers TARGET OUTPUT_DIRECTORY --seconds 600

An input must give a listing or a `CurateError`, and each file must give bytes or `Unreadable`. The
first input for any other exception is saved as `OUTPUT_DIRECTORY/TARGET-crash-*`, and the run goes
on. libFuzzer ends the run and saves the input on a timeout, a signal, or memory over `--memory-mb`.
The corpus stays in `OUTPUT_DIRECTORY/TARGET`, so a later run continues from it.
"""

import argparse
import functools
import hashlib
import io
import itertools
import json
import pickle
import resource
import shutil
import struct
import sys
import tarfile
import tempfile
import traceback
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import atheris

# These are imported again, instrumented, so that their branches guide the search.
for module_name in ("tarfile", "zipfile"):
    sys.modules.pop(module_name)
with atheris.instrument_imports(include=["curate", "tarfile", "zipfile"]):
    from curate.errors import CurateError, Unreadable
    from curate.naming import own_labels
    from curate.sources import packed  # noqa: F401 (It is imported lazily otherwise.)
    from curate.sources.files import SourceFile, container_at
    from curate.sources.unpacked import UnpackCache

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402

IMAGE = b"\xff\xd8\xff\xe0image"
SEPARATOR = b"\n<FILE>\n"  # Between the `.rec` and the `.idx` of one input.
MAX_FILES_READ = 50
RECORD = {
    "subject": "a", "age": 30, "sex": "F", "split": "train", "id": "i1", "parent_id": "i0",
    "subject_id": "p1", "consent": "yes", "meta": {"consent": ["no", {"withdrawn": True}]},
}  # fmt: skip
MEMBERS = {
    "a/1.jpg": IMAGE,
    "a/1.json": b'{"label": 1, "age": "20-30", "consent": "no"}',
    "a/1.cls": b"7",
    "b/2": IMAGE,
    "b/2.consent.txt": b"yes",
    "metadata.csv": b"file_name,name\nb/2,b\n",
}
SIDECAR_NAMES = ("1.json", "1.cls", "1.consent.txt", "orphan.json")
TABLE_NAMES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def encode_parquet(columns: dict[str, object], **options: object) -> bytes:
    features = {"label": {"_type": "ClassLabel", "names": ["a", "b"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns, metadata=metadata), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def create_zip_seeds() -> Iterator[bytes]:
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
            for name, data in MEMBERS.items():
                with archive.open(name, "w", force_zip64=name.endswith("2")) as member:
                    member.write(data)
        yield buffer.getvalue()


def create_tar_seeds() -> Iterator[bytes]:
    formats = (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT)
    for mode, tar_format in itertools.product(("w", "w:gz", "w:bz2", "w:xz"), formats):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode=mode, format=tar_format) as archive:
            for name, data in {"é" * 60 + ".jpg": IMAGE, **MEMBERS}.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                if name == "b/2":
                    member.pax_headers = {"size": "9", "mtime": "1.5", "GNU.sparse.map": "0,9"}
                archive.addfile(member, io.BytesIO(data))
            link = tarfile.TarInfo("c/3.jpg")
            link.type, link.linkname = tarfile.LNKTYPE, "a/1.jpg"
            archive.addfile(link)
        yield buffer.getvalue()


def create_recordio_seeds() -> Iterator[bytes]:
    from curate.export.insightface import framed

    payloads = (
        struct.pack("<IfQQ2f", 2, 0, 0, 0, 1, 3),
        struct.pack("<IfQQ", 0, 1, 1, 0) + IMAGE,
        struct.pack("<IfQQ2fI", 2, 0, 2, 0, 2, 9, 0xCED7230A) + IMAGE,
    )
    records = [framed(payload) for payload in payloads]
    offsets = itertools.accumulate(map(len, records[:-1]), initial=0)
    yield b"".join(records)
    yield (
        b"".join(records) + SEPARATOR + b"".join(b"%d\t%d\n" % line for line in enumerate(offsets))
    )


def create_pair_seeds() -> Iterator[bytes]:
    array = np.frombuffer(IMAGE, np.uint8).copy()
    for protocol in range(6):
        yield pickle.dumps(([IMAGE, IMAGE + b"2"], [True]), protocol)
        yield pickle.dumps(([array, array], np.array([True])), protocol)


def create_parquet_seeds() -> Iterator[bytes]:
    images = [{"bytes": IMAGE, "path": "a/1.jpg"}, {"bytes": None, "path": None}] * 2
    plain = {"image": images, "label": [0, 1, 0, -1], "consent": ["no", None, "yes", "no"]}
    nested = {"image_1": images, "image_2": [IMAGE] * 4, "age_1": [1.5] * 4}
    nested["meta"] = [{"consent": ["no", "yes"], "date": np.datetime64(5, "us")}] * 4
    for columns, compression in itertools.product((plain, nested), ("none", "zstd")):
        yield encode_parquet(columns, compression=compression, row_group_size=2, store_schema=False)
        yield encode_parquet(columns, compression=compression, data_page_version="2.0")
    encoding = {"consent": "DELTA_BYTE_ARRAY"}
    yield encode_parquet(plain, compression="none", use_dictionary=False, column_encoding=encoding)


def create_sidecar_seeds() -> Iterator[bytes]:
    for index in range(len(SIDECAR_NAMES)):
        for data in (json.dumps(RECORD).encode(), b"no", b'{"imagePath": 1, "imageData": "AA=="}'):
            yield bytes([index]) + data


def create_table_seeds() -> Iterator[bytes]:
    rows = [
        {"file_name": "1.jpg", "left_file_names": ["a/2.jpg"], "left_age": "3", **RECORD},
        {"file_name": "./missing.jpg", "left_file_names": [], "left_age": "", **RECORD},
    ]
    yield b"\0" + pd.DataFrame(rows).to_csv(index=False).encode()
    yield b"\1" + "\n".join(map(json.dumps, rows)).encode()
    columns = {"file_name": ["1.jpg", "x.jpg"], "b_file_names": [["a/2.jpg"], []]}
    columns |= {"label": [0, 1], "consent": [True, False]}
    yield b"\2" + encode_parquet(columns, compression="none", store_schema=False)
    yield b"\2" + encode_parquet(columns)


def repair_tar_checksums(data: bytes) -> bytes:
    """Make each mutated header pass its checksum, so that its fields are parsed."""
    blocks = [bytearray(data[start : start + 512]) for start in range(0, len(data), 512)]
    for block in blocks:
        if block[257:262] == b"ustar":
            block[148:156] = b" " * 8
            block[148:155] = b"%06o\0" % sum(block)
    return b"".join(blocks)


def write_file(name: str, directory: Path, data: bytes) -> Path:
    (path := directory / name).write_bytes(data)
    return path


def write_tar(directory: Path, data: bytes) -> Path:
    return write_file("a.tar", directory, repair_tar_checksums(data))


def write_recordio(directory: Path, data: bytes) -> Path:
    records, has_index, index = data.partition(SEPARATOR)
    if has_index:
        write_file("a.idx", directory, index)
    return write_file("a.rec", directory, records)


def write_label_file(names: tuple[str, ...], directory: Path, data: bytes) -> Path:
    """The first byte selects one of `names`."""
    (directory / "a").mkdir()
    for image in ("1.jpg", "a/2.jpg"):
        write_file(image, directory, IMAGE)
    write_file(names[data[0] % len(names) if data else 0], directory, data[1:])
    return directory


Writer = Callable[[Path, bytes], Path]
TARGETS: dict[str, tuple[Writer, Callable[[], Iterator[bytes]]]] = {
    "zip": (functools.partial(write_file, "a.zip"), create_zip_seeds),
    "tar": (write_tar, create_tar_seeds),
    "recordio": (write_recordio, create_recordio_seeds),
    "bin": (functools.partial(write_file, "a.bin"), create_pair_seeds),
    "parquet": (functools.partial(write_file, "a.parquet"), create_parquet_seeds),
    "sidecar": (functools.partial(write_label_file, SIDECAR_NAMES), create_sidecar_seeds),
    "metadata": (functools.partial(write_label_file, TABLE_NAMES), create_table_seeds),
}


@functools.lru_cache(maxsize=1024)
def tabulate_labels(labels: frozenset[str]) -> None:
    own_labels.table(pd.Series([*labels, None], dtype="str"))


def read_source(root: Path, directory: Path) -> None:
    container = container_at(root, UnpackCache(directory))
    entries = container.listing(directory / "manifests").images
    # An ingest stores these in text and 64-bit integer columns.
    for column in zip(*entries, strict=True):
        pa.array(column)
    for entry in entries[:MAX_FILES_READ]:
        with suppress(Unreadable):
            SourceFile.of(container, entry._asdict()).read()
    tabulate_labels(frozenset(entry.own_labels for entry in entries if entry.own_labels))


def save_crash(prefix: str, data: bytes, error: Exception) -> None:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if "/curate/" in f.filename]
    location = type(error).__name__, [(frame.name, frame.line) for frame in frames[-1:]]
    path = Path(f"{prefix}crash-{hashlib.sha256(repr(location).encode()).hexdigest()[:12]}")
    if not path.exists():
        path.write_bytes(data)
        path.with_suffix(".txt").write_text("".join(traceback.format_exception(error)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--memory-mb", type=int, default=1024)
    options = parser.parse_args()
    write_source, create_seeds = TARGETS[options.target]
    corpus = options.output_directory / options.target
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(create_seeds()):
        write_file(f"seed-{index}", corpus, seed)
    for function in pickle._Unpickler.dispatch.values():
        atheris.instrument_func(function)
    # libFuzzer samples the resident size each second. This stops a faster allocation.
    resource.setrlimit(resource.RLIMIT_DATA, (4 * options.memory_mb << 20,) * 2)

    def run_input(data: bytes) -> None:
        directory = Path(tempfile.mkdtemp(prefix="curate-fuzz-"))
        try:
            with suppress(CurateError):
                read_source(write_source(directory, data), directory)
        except Exception as error:
            save_crash(f"{corpus}-", data, error)
        finally:
            shutil.rmtree(directory)

    flags = {
        "max_total_time": options.seconds,
        "rss_limit_mb": options.memory_mb,
        "timeout": 30,
        "max_len": 16384,
        "artifact_prefix": f"{corpus}-",
        "print_final_stats": 1,
    }
    arguments = [sys.argv[0], str(corpus), *(f"-{name}={value}" for name, value in flags.items())]
    atheris.Setup(arguments, run_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
