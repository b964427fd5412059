import random

import pandas as pd
import pytest


@pytest.fixture
def labelled(ds, tmp_path):
    """A coin for each person, which no face can tell, and ages and sessions by shot."""
    rows = ds.samples.query("status == 'kept'")
    names = sorted(set(rows["subject"]) - {"s41"})
    coins = dict(
        zip(random.Random(1).sample(names, len(names)), ["male", "female"] * 10, strict=True)
    )
    shot = rows["path"].str.extract(r"/(\d+)")[0].astype("Int64")
    pd.DataFrame(
        {
            "file": rows["path"],
            "gender": rows["subject"].map(coins),
            "age": 10 + 2 * shot,
            "session": shot % 2,
        }
    ).to_csv(tmp_path / "l.csv", index=False)
    ds.import_labels(tmp_path / "l.csv")
    ds.accept(kind="same_person")
    ds.split(ratios="60/20/20", fresh=True)
    return ds
