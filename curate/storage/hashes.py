"""The SHA-256 of a file."""

import hashlib
from pathlib import Path
from typing import IO


def sha256_of_stream(stream: IO[bytes]) -> str:
    # `hashlib.file_digest` clears a buffer that is larger than most photos.
    digest = hashlib.sha256()
    while block := stream.read(1 << 16):
        digest.update(block)
    return digest.hexdigest()


def sha256_of(file: Path) -> str | None:
    """None where the file cannot be read."""
    try:
        with open(file, "rb") as stream:
            return sha256_of_stream(stream)
    except OSError:
        return None
