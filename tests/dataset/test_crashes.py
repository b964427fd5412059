"""`kill -9` at seeded points. `make test-soak` tries 200 of them."""

import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from curate import Dataset
from curate.vision.orl import orl
from tests.helpers import placed, write

KILLS = int(os.environ.get("CURATE_TEST_KILLS", 5))
COMMANDS = {
    "ingest": ["ingest", "raw", "--workers", "1"],
    "label": ["label", "set", "age", "30", "--subject", "s2"],
    "split": ["split", "--fresh", "--seed", "5"],
    "export": ["export", "out", "--format", "csv"],
    "forget": ["forget", "s3", "--yes"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_killed_command_loses_nothing_and_can_be_run_again(demo, tmp_path, name):
    work, start = tmp_path / "work", tmp_path / "start"
    shutil.copytree(demo, work)
    dataset = Dataset(work / "manifests")
    dataset.ingest(work / "raw")
    dataset.drop("s1/3.png")
    dataset.release("v1")
    dataset.export(work / "out")
    write(work / "raw", {"s30/1.png": orl(30, 1), "s30/2.png": orl(30, 5)})
    shutil.copytree(work, start)

    def run(last):
        script = Path(__file__).with_name("killed.py")
        return subprocess.run(
            [sys.executable, script, work, str(last), *COMMANDS[name]],
            cwd=work,
            capture_output=True,
            text=True,
        )

    def restart():
        shutil.rmtree(work)
        shutil.copytree(start, work)

    def outcome():
        assert dataset.verify()["ok"]
        return (
            dataset.samples,
            dataset.findings(state="all"),
            placed(dataset),
            pd.DataFrame(sorted(work.glob("*out*/**/*"))),
        )

    changes = int(run(0).stdout.split()[-1])
    undisturbed, points = outcome(), random.Random(0).sample(range(1, changes + 1), changes)
    for last in (points * KILLS)[: KILLS // len(COMMANDS)]:
        restart()
        while (
            code := run(last).returncode
        ) == 0:  # Ingest saves by the clock, so it may write less often.
            restart()
            last = last // 2 + 1 if last > 2 else 1
        assert code == -signal.SIGKILL
        assert dataset.verify()["ok"] and dataset.log().at[0, "about"] == "s1/3.png"
        if (work / "out").exists():
            assert all(
                (work / "out" / file).exists()
                for file in pd.read_parquet(work / "out/index.parquet")["file_name"]
            )
        again = run(0)
        assert again.returncode == 0 or "There is no subject 's3'" in again.stderr
        for ours, expected in zip(outcome(), undisturbed, strict=True):
            pd.testing.assert_frame_equal(ours, expected)
