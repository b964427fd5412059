"""Checks of an installed wheel. `make test-wheel` runs this script in the demo's directory."""

import importlib.metadata
import os
import signal
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from unittest import mock

from curate import CurateError, Dataset
from curate.review import executables, mongodb


def check_file_ownership():
    """No distribution but `fiftyone-db` installs anything in FiftyOne's database directory."""
    owners = {
        distribution.name.replace("_", "-")
        for distribution in importlib.metadata.distributions()
        if any(file.parts[:2] == ("fiftyone", "db") for file in distribution.files or ())
    }
    assert owners == {"fiftyone-db"}, owners


def check_bundle():
    wheel_metadata = importlib.metadata.distribution("curate").read_text("WHEEL")
    assert "Tag: py3-none-linux_x86_64" in wheel_metadata, wheel_metadata
    notice = Path(executables.find_bundled_mongod()).with_name("NOTICE.txt").read_text()
    assert "Server Side Public License" in notice


def check_review_starts():
    port = mongodb.free_port()
    command = [sys.executable, "-m", "curate", "review", "--no-browser", "--port", str(port)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as review:
        try:
            assert any("is open at" in line for line in review.stdout), "The review did not start."
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert opener.open(f"http://{mongodb.HOST}:{port}", timeout=60).status == 200
        finally:
            review.send_signal(signal.SIGINT)
            review.communicate(timeout=60)
    assert executables.read_data_series(Path("manifests/cache/database/WiredTiger")) == (6, 0)


def check_default_database():
    """Without FiftyOne's own `mongod`, newer data is refused and a new database works."""
    newer_directory = Path(tempfile.mkdtemp(dir=".")).resolve()
    (newer_directory / "WiredTiger.turtle").write_text("WiredTiger 11.3.0\n")
    with (
        # FiftyOne would attach to any server of its own that is running on this machine.
        mock.patch("fiftyone.service.util.find_processes_by_args", return_value=[]),
        mock.patch.object(executables, "find_fiftyone_mongod", return_value=None),
        mock.patch.dict(os.environ, PATH=""),
        Dataset("manifests") as dataset,
    ):
        os.environ["FIFTYONE_DATABASE_DIR"] = str(newer_directory)
        try:
            dataset.to_fiftyone()
        except CurateError as error:
            assert "written by MongoDB 8.0" in str(error), error
        else:
            raise AssertionError("A MongoDB 8.0 database was opened with an older server.")
        assert os.listdir(newer_directory) == ["WiredTiger.turtle"]

        os.environ["FIFTYONE_DATABASE_DIR"] = str(Path("fiftyone-database").resolve())
        assert len(dataset.to_fiftyone()) == len(dataset.samples)


def list_fiftyone_binaries():
    directory = Path(importlib.metadata.distribution("fiftyone-db").locate_file("fiftyone/db/bin"))
    return {path.name: path.stat().st_ctime_ns for path in directory.glob("*")}


def main():
    os.environ.pop("FIFTYONE_DATABASE_URI", None)
    binaries = list_fiftyone_binaries()
    check_file_ownership()
    if sys.platform == "linux" and os.uname().machine == "x86_64":
        check_bundle()
        check_review_starts()
        check_default_database()
    assert list_fiftyone_binaries() == binaries


if __name__ == "__main__":
    main()
