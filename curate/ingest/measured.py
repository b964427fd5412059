"""Getting every file its facts."""

import pandas as pd

from curate.domain import schema as s
from curate.domain.faces import WHOLE_FRAME
from curate.domain.tables import among, records
from curate.errors import Unreadable
from curate.ingest.measurer import Measurer
from curate.storage.facts import Facts


def measure_new(rows: pd.DataFrame, measurer: Measurer) -> tuple[pd.DataFrame, int]:
    """The rows with their hashes and with the `error` of files that could not be read; and the
    number of files measured. Equal bytes are measured once."""
    rows = rows.assign(error=pd.Series(index=rows.index, dtype="str"))
    measured = 0
    while (
        True
    ):  # Again for each source, and where the one file that stood for its copies could not be read.
        known = among(rows["sha256"], measurer.facts.measured())
        todo = rows[~known & rows["error"].isna()]
        todo = todo[todo["sha256"].isna() | ~todo["sha256"].duplicated()]
        if todo.empty:
            return rows, measured
        todo = todo[todo["source"] == todo["source"].iloc[0]]
        files = [measurer.locate(row) for row in records(todo[["source", "path", "disk_path"]])]
        by_file = measurer.measure(files)
        outcomes = pd.Series([by_file[file] for file in files], index=todo.index, dtype=object)
        failed = outcomes.map(lambda outcome: isinstance(outcome, Unreadable))
        rows.loc[outcomes.index[failed], "error"] = outcomes[failed].map(str).astype("str")
        rows.loc[outcomes.index[~failed], "sha256"] = outcomes[~failed].astype("str")
        measured += len(todo)


def with_facts(files: pd.DataFrame, facts: Facts) -> pd.DataFrame:
    """Present files get their image's facts and its most prominent face. The rest keep theirs."""
    faces = facts.read("faces")
    faces = faces[faces["prominence"].notna() | (faces["face_id"] == WHOLE_FRAME)]
    first = faces.sort_values(["prominence", "face_id"], ascending=False).drop_duplicates("sha256")
    content = facts.read("images").merge(first, how="left", on="sha256").set_index("sha256")
    found = content.reindex(files["sha256"]).set_axis(files.index)
    present = files["present"].astype(bool)
    columns = {
        name: found[name].where(present, files[name]) for name in [*s.FRAME, *s.FACE, "pixel_hash"]
    }
    return files.assign(**columns, error=files["error"].fillna(found["error"]))
