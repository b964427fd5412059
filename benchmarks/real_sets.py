"""The checks on real sets with nothing planted, against the lists in `labels/`.

python -m benchmarks.real_sets
"""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.peers import PEERS, by_embedding
from benchmarks.tally import note, show
from curate import Dataset
from tests.weights import DATA, weights

PAIRS, PHOTOS = (
    pd.read_csv(Path(__file__).with_name("labels") / f"{name}.csv") for name in ("pairs", "photos")
)


def copies(name, dataset):
    listed = PAIRS[(PAIRS["set"] == name) & (PAIRS["label"] != "unsure")]
    samples, truth = dataset.samples.set_index("path"), (listed["label"] == "copy").to_numpy()
    pairs = list(map(frozenset, listed[["a", "b"]].to_numpy()))

    def share(column):
        return (
            samples.loc[listed["a"], column].to_numpy()
            == samples.loc[listed["b"], column].to_numpy()
        )

    said = {"curate": share("photograph_id")}
    files = [str(DATA / name / path) for path in sorted({*listed["a"], *listed["b"]})]
    found = {"embedding": by_embedding(dataset)}
    for tool, peer in PEERS.items():
        found[tool] = {
            frozenset(str(Path(file).relative_to(DATA / name)) for file in pair)
            for pair in peer(files)
        }
    said |= {tool: pd.Series(pairs).isin(own).to_numpy() for tool, own in found.items()}
    for title in ("copies, all sets", f"copies, {name}"):
        for tool, marked in said.items():
            note(f"{title}: recall", marked[truth], tool)
            note(f"{title}: precision", truth[marked], tool)
    note("copies, all sets: tied to one side", share("photo_group")[truth])
    sure = dataset.findings("duplicate", min_score=0.9)["path"]
    note(
        "copies scored 0.9 or more: right",
        truth[said["curate"] & listed[["a", "b"]].isin(set(sure)).any(axis=1)],
    )


def faces(name, dataset):
    """A finding about a photo that is not listed counts as wrong."""
    samples, found = dataset.samples.set_index("path"), dataset.findings()
    listed = PHOTOS[PHOTOS["set"] == name]
    labels = dict(zip(samples.loc[listed["path"], "photograph_id"], listed["label"], strict=True))
    found = found.assign(label=found["path"].map(samples["photograph_id"]).map(labels))
    found = found[found["label"] != "unsure"]
    for kind, right in (("wrong_subject", "other"), ("unusable_face", "hard")):
        own = found[found["kind"] == kind]
        note(f"{name}: {kind} is right", own["label"] == right)
        note(
            f"{name}: {kind} scored 0.9 or more is right",
            own.loc[own["score"] >= 0.9, "label"] == right,
        )
    pointed_at = found[found["kind"].isin(["wrong_subject", "one_photo_two_subjects"])]
    pointed_at = set(samples.loc[pointed_at["path"], "photograph_id"])
    note(
        f"{name}: listed strangers found",
        (own in pointed_at for own, label in labels.items() if label == "other"),
    )


def across_ages(title, dataset):
    samples, found = dataset.samples, dataset.findings("wrong_subject", state="all")
    note(f"{title}: photos called wrong_subject", samples["id"].isin(found["sample_id"]))
    note(
        f"{title}: photos held out", samples["id"].isin(found.loc[found["holds_out"], "sample_id"])
    )


def main():
    with tempfile.TemporaryDirectory() as work:

        def ingested(manifests, name, **options):
            status = (dataset := Dataset(Path(work, manifests))).ingest(
                DATA / name, models=weights(), **options
            )
            print(
                f"{name}: {status['subjects']} people, {status['to_review']} questions, {status['open_findings']}"
            )
            return dataset

        for name in ("scrape", "crops", "crops-second"):
            copies(name, dataset := ingested(name, name))
            if name in set(PHOTOS["set"]):
                faces(name, dataset)
        ingested("crops", "crops-second")
        across_ages("fgnet", ingested("fgnet", "fgnet"))
        across_ages("fgnet without its ages", ingested("fgnet", "fgnet", pattern="{subject}A{*}"))
    show()


if __name__ == "__main__":
    main()
