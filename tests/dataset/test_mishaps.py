import json
import os
import resource
import shutil
import subprocess

import pyarrow.parquet as pq
import pytest

from curate import CurateError
from curate.domain.schema import FORMAT
from curate.storage.manifests import Manifests
from tests.helpers import CURATE, UNPRIVILEGED, by_path, cli, write


def stored(dataset):
    return {
        file: file.read_bytes()
        for file in dataset.path.rglob("*")
        if file.suffix in (".parquet", ".json")
    }


def test_a_full_disk_changes_nothing(ds, tmp_path):
    before = stored(ds)

    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    for words in (["label", "drop", "s1/3.png"], ["export", tmp_path / "out"], ["release", "v1"]):
        assert (
            "Nothing stored was lost"
            in cli(*words, "--manifests", ds.path, preexec_fn=full, code=2).stderr
        )
    assert stored(ds) == before and not (tmp_path / "out").exists() and ds.verify()["ok"]


def test_read_only_manifests_can_be_read_and_a_closed_file_is_unreadable(ds, raw, tmp_path):
    def run(*words):
        return subprocess.run(
            [*UNPRIVILEGED, *CURATE, *words, "--manifests", ds.path], capture_output=True, text=True
        )

    write(raw, {"s1/closed.jpg": b"x"}).joinpath("s1/closed.jpg").chmod(0)
    assert (
        run("ingest", raw).returncode == 0
        and "permission denied" in by_path(ds).at["s1/closed.jpg", "reason"]
    )
    for file in [*ds.path.rglob("*"), ds.path]:
        file.chmod(0o500)
    assert run("status").returncode == run("export", tmp_path / "out").returncode == 0
    refused = run("label", "drop", "s1/3.png")
    assert (
        refused.returncode == 2
        and "Permission denied" in refused.stderr
        and "Traceback" not in refused.stderr
    )


def test_a_second_command_says_who_holds_the_lock_and_waits(ds):
    with Manifests(ds.path).writing():
        waiting = [
            subprocess.Popen(
                [*CURATE, "label", "drop", f"s{n}/3.png", "--manifests", ds.path],
                stderr=subprocess.PIPE,
                text=True,
            )
            for n in (1, 2)
        ]
        assert all(f"process {os.getpid()}" in process.stderr.readline() for process in waiting)
    assert [process.wait() for process in waiting] == [0, 0] and ds.log()["step"].tolist() == [1, 2]


@pytest.mark.parametrize("name", ["decisions", "samples", "facts/files"])
@pytest.mark.parametrize("fault", ["damaged", "Upgrade curate"])
def test_a_damaged_or_newer_table_is_never_overwritten(ds, demo, name, fault):
    file = ds.path / f"{name}.parquet"
    if fault == "damaged":
        file.write_bytes(file.read_bytes()[:-20])
    else:
        pq.write_table(
            pq.read_table(file).replace_schema_metadata(
                {"curate": json.dumps({"format": FORMAT + 1})}
            ),
            file,
        )
    before = stored(ds)
    for change in (lambda: ds.drop("s1/3.png"), lambda: ds.ingest(demo / "raw")):
        with pytest.raises(CurateError, match=fault):
            change()
    assert stored(ds) == before


@pytest.mark.skipif(not shutil.which("strace"), reason="Needs strace.")
def test_a_whole_run_reaches_nothing_beyond_loopback(tmp_path):
    script = "import curate; d = curate.Dataset('curate-demo/manifests')"
    script += "; d.evaluate('identify'); d.report(); d.to_fiftyone(); d.close()"
    traced = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg,bind",
        "-A",
        "-o",
        tmp_path / "calls",
    ]
    for command in ([*CURATE, "demo"], [CURATE[0], "-c", script]):
        subprocess.run([*traced, *command], cwd=tmp_path, check=True, capture_output=True)
    calls = [line for line in (tmp_path / "calls").read_text().splitlines() if "AF_INET" in line]
    assert calls and not [
        line for line in calls if '"127.0.0.1"' not in line and '"::1"' not in line
    ]
