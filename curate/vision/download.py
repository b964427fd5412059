"""Fetching a file over a line that may be slow, or break."""

import os
import time
from pathlib import Path

import requests
from tqdm import tqdm

from curate.errors import CurateError, Unavailable

CONNECT_SECONDS, STALL_SECONDS = 10.0, 60.0
TRIES = 5  # In a row that bring nothing.
PAUSE_SECONDS = 1.0  # It doubles with each of them.
MOST_BYTES = 1_000_000_000


def _go_on(url: str, part: Path) -> None:
    """Add to the part until it is whole. The file exists once a server has answered."""
    have = part.stat().st_size if part.exists() else 0
    headers = {"Range": f"bytes={have}-", "Accept-Encoding": "identity"}
    timeout = CONNECT_SECONDS, STALL_SECONDS
    with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
        part.touch()
        if response.status_code == requests.codes.range_not_satisfiable:
            return
        response.raise_for_status()
        have *= response.status_code == requests.codes.partial_content
        os.truncate(part, have)
        total = have + int(response.headers.get("Content-Length", 0))
        with (
            part.open("ab") as file,
            tqdm(
                None, "Models", total, False, initial=have, unit="B", unit_scale=True, delay=1
            ) as bar,
        ):
            for chunk in response.iter_content(1 << 14):
                bar.update(file.write(chunk))
                if file.tell() > MOST_BYTES:
                    return


def fetch(url: str, part: Path) -> None:
    """Into `part`, from where an earlier try stopped. Raises `Unavailable` only where there is no
    network at all."""
    failures, most, was_reached = 0, 0, False
    while True:
        before = part.stat().st_mtime_ns if part.exists() else None
        try:
            return _go_on(url, part)
        except requests.RequestException as error:
            was_reached |= part.exists() and part.stat().st_mtime_ns != before
            if isinstance(error, requests.ConnectionError) and not was_reached:
                raise Unavailable(f"{url} cannot be reached ({type(error).__name__})") from error
            have = part.stat().st_size if part.exists() else 0
            failures, most = 0 if have > most else failures + 1, max(have, most)
            is_refused = isinstance(error, ValueError) or (
                error.response is not None and error.response.status_code in (401, 403, 404)
            )
            if failures == TRIES or is_refused:
                kept = f" The next try goes on from {have:,} bytes." if have else ""
                raise CurateError(f"The download of {url} failed ({error}).{kept}") from error
        time.sleep(PAUSE_SECONDS * 2**failures / 2)
