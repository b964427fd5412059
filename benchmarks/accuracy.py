"""Plants errors in LFW, ORL and FG-NET from seeds, and prints how many the checks and the peers find.

python -m benchmarks.accuracy [--seeds 10] [--half 1] [--only duplicates,swaps]
"""

import argparse
import random
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.edits import EDITS, HELD_OUT, RELATED, edited, jpeg
from benchmarks.known_errors import is_found, known_errors
from benchmarks.peers import PEERS, by_embedding
from benchmarks.planting import Bench, as_filed, made_up_scrape, subjects
from benchmarks.tally import note, show

KNOWN = known_errors()
# The people in the known errors are left out of the planted sets, where they would count as false alarms.
TAINTED = {
    name.removesuffix(".jpg").rstrip("_0123456789")
    for row in KNOWN
    for name in (row["a"], row["b"])
}


def copy_pairs(dataset):
    found = dataset.findings()
    found = found[found["kind"].isin(["duplicate", "one_photo_two_subjects"])]
    return set(map(frozenset, found[["path", "other_path"]].to_numpy()))


def copies(bench, title, people, edits, rng, with_peers=True):
    files = as_filed(people)
    planted = {}
    for original, names in zip(rng.sample(sorted(files), len(edits)), edits, strict=True):
        # A tie between two copies goes by their paths, so the copy's must be as likely to win.
        stem = f"{len(planted):04}".ljust(len(Path(original).stem) + rng.choice([-1, 1]), "0")
        files[copy := f"{Path(original).parent}/{stem}.jpg"] = edited(files[original], names, rng)
        planted[original, copy] = names[0] if len(names) == 1 else None
    with bench.ingested(files) as (dataset, raw):
        found, samples = {"curate": copy_pairs(dataset)}, dataset.samples.set_index("path")
        found["embedding"] = by_embedding(dataset)
        for name, peer in PEERS.items() if with_peers else ():
            pairs = peer([str(raw / path) for path in files])
            found[name] = {
                frozenset(Path(file).relative_to(raw).as_posix() for file in pair) for pair in pairs
            }
    if with_peers:
        with bench.ingested(files, "basic") as (dataset, _):
            found["basic"] = copy_pairs(dataset)
    for tool, pairs in found.items():
        note(f"{title}: recall", (frozenset(pair) in pairs for pair in planted), tool)
        note(f"{title}: precision", (pair in map(frozenset, planted) for pair in pairs), tool)
    groups = samples["photo_group"]
    note(f"{title}: tied to one side", (groups[a] == groups[b] for a, b in planted))
    for (original, copy), edit in planted.items():
        is_found = frozenset((original, copy)) in found["curate"]
        kept = [samples.at[copy, "status"] == "duplicate"] if is_found and edit != "mirror" else []
        note(f"{title}: original kept", kept)
        if edit:
            note(f"{title}, {edit}", [is_found])
            note(f"{title}, {edit}", kept, "original kept")


def duplicates(bench, lfw, half, rng):
    copies(bench, "LFW, usual edits", lfw, [[edit] for edit in EDITS] * 20, rng)
    copies(
        bench,
        "LFW, two usual edits",
        lfw,
        [rng.sample(list(EDITS), 2) for _ in range(60)],
        rng,
        False,
    )
    copies(
        bench, "ORL, usual edits", subjects("orl", half), [[edit] for edit in EDITS] * 8, rng, False
    )


def other_edits(bench, lfw, half, rng):
    """FG-NET's album photos are sharper than LFW's, and have no copies of their own."""
    people = {**dict(list(lfw.items())[:150]), **subjects("fgnet", half)}
    copies(bench, "related edits", people, [[edit] for edit in RELATED] * 20, rng, False)
    if half:
        copies(bench, "held-out edits", people, [[edit] for edit in HELD_OUT] * 15, rng)


def _swaps(bench, title, people, rng):
    files, truth = as_filed(people), {}
    for path in rng.sample(sorted(files), round(0.02 * len(files))):
        owner, name = path.split("/")
        moved = f"{rng.choice(sorted(set(people) - {owner}))}/{name}"
        files[moved], truth[moved] = files.pop(path), owner
    with bench.ingested(files) as (dataset, _):
        found = dataset.findings("wrong_subject").set_index("path")
    note(f"{title}: recall", (path in found.index for path in truth))
    note(f"{title}: precision", (path in truth for path in found.index))
    note(
        f"{title}: precision from 0.9",
        (path in truth for path in found.index[found["score"] >= 0.9]),
    )
    suggested = found["other_subject"]
    note(
        f"{title}: right suggestion",
        (suggested[path] == truth[path] for path in truth if path in suggested),
    )


def swaps(bench, lfw, half, rng):
    several = {name: files for name, files in lfw.items() if len(files) >= 4}
    _swaps(bench, "2% swapped, subjects with 4 photos or more", several, rng)
    _swaps(bench, "2% swapped, all subjects", lfw, rng)


def across_ages(bench, lfw, half, rng):
    """Each folder gets two adults from the people who are not in the set, under their own ages."""
    people = subjects("fgnet", half)
    adults = [
        file
        for own in subjects("fgnet", 1 - half).values()
        for file in own
        if int(file.name[4:6]) >= 18
    ]
    files = {file.name: file for own in people.values() for file in own}
    strangers = iter(rng.sample(adults, 2 * len(people)))
    planted = {
        f"{name}{(file := next(strangers)).name[3:6]}{letter}.JPG": file
        for name in people
        for letter in "xy"
    }
    with bench.ingested({**files, **planted}, scheme="fg-net") as (dataset, _):
        found = set(dataset.findings("wrong_subject")["path"])
    note("FG-NET, adult strangers: recall", (path in found for path in planted))
    note("FG-NET, adult strangers: precision", (path in planted for path in found))


def mixed_folders(bench, lfw, half, rng):
    """Of the people with twelve photos or more, some lose their folder to a co-star or to strangers."""
    large = rng.sample(names := [name for name in lfw if len(lfw[name]) >= 12], len(names))
    crowd = [own[0] for own in lfw.values() if len(own) == 1]
    people = {name: own for name, own in lfw.items() if len(own) > 1}
    cases = dict(
        zip(
            large, ["a co-star with a folder", "a co-star with none", "70% strangers"], strict=False
        )
    )
    first, second, third, star, other = large[:5]
    theirs = {name: lfw[name][:6] for name in cases}
    people[first], people[star] = theirs[first] + lfw[star][:10], lfw[star][10:]
    people[second], people[third] = (
        theirs[second] + people.pop(other)[:10],
        theirs[third] + rng.sample(crowd, 14),
    )
    with bench.ingested(as_filed(people)) as (dataset, _):
        for name, case in cases.items():
            found = dataset.findings(subjects=name)
            found = found[found["kind"].isin(["mixed_folder", "wrong_subject", "same_person"])]
            note(
                f"{case}: one mixed_folder, and no merge",
                [found["kind"].tolist() == ["mixed_folder"]],
            )
        dataset.confirm([f"{name}/{theirs[name][0].name}" for name in cases])
        found = set(dataset.findings("wrong_subject")["path"])
    for name in cases:
        for file in people[name]:
            whose = "the person's photos" if file in theirs[name] else "the others"
            note(
                f"after one confirm, {whose} called wrong_subject", [f"{name}/{file.name}" in found]
            )


def forty_people(bench, lfw, half, rng):
    with bench.ingested(made_up_scrape(lfw, rng)) as (dataset, _):
        print(f"Forty people: {dataset.status()['to_review']} questions")


def strangers(bench, lfw, half, rng):
    people = {name: files for name, files in lfw.items() if len(files) >= 4}
    crowd = [
        own[0]
        for name, own in subjects("lfw").items()
        if name not in people and name not in TAINTED
    ]
    rng.shuffle(crowd)
    planted = {
        f"{name}/{(file := crowd.pop()).name}": file
        for name, own in people.items()
        for _ in range(round(len(own) * 3 / 7))
    }
    with bench.ingested({**as_filed(people), **planted}) as (dataset, _):
        found = set(dataset.findings("wrong_subject")["path"])
    note("wrong_subject, 30% strangers: recall", (path in found for path in planted))
    note("wrong_subject, 30% strangers: precision", (path in planted for path in found))


def two_names(bench, lfw, half, rng):
    people, planted = dict(lfw), {}
    for number, name in enumerate(rng.sample([name for name in lfw if len(lfw[name]) > 1], 50)):
        files = rng.sample(lfw[name], len(lfw[name]))
        people[name], people[f"x{number}"] = files[::2], files[1::2]
        planted[frozenset((name, f"x{number}"))] = len(files)
    with bench.ingested(as_filed(people)) as (dataset, _):
        found = set(
            map(frozenset, dataset.findings("same_person")[["subject", "other_subject"]].to_numpy())
        )
    note("same_person: recall", (pair in found for pair in planted))
    for title, sizes in (("2", [2]), ("3 to 5", range(3, 6)), ("6 or more", range(6, 999))):
        note(
            f"  recall with {title} photos",
            (pair in found for pair, size in planted.items() if size in sizes),
        )
    note("same_person: precision", (pair in planted for pair in found))


def bystanders(bench, lfw, half, rng):
    files, sides = as_filed(lfw), {}
    others = [own[0] for own in lfw.values() if len(own) == 1]
    names = rng.sample([name for name in lfw if len(lfw[name]) > 2], 40)
    for path in (f"{name}/{rng.choice(lfw[name]).name}" for name in names):
        frame, sides[path] = Image.new("RGB", (600, 350)), rng.random() < 0.5
        frame.paste(Image.open(files[path]), (0 if sides[path] else 350, 50))
        frame.paste(
            Image.open(rng.choice(others)).resize((350, 350)), (250 if sides[path] else 0, 0)
        )
        files[path] = jpeg(frame)
    with bench.ingested(files) as (dataset, _):
        rows = dataset.samples.set_index("path")
    middle = (rows["box_x"] + rows["box_w"] / 2) * 600
    note(
        "right face beside a larger bystander",
        (abs(middle[path] - (125 if left else 475)) < 40 for path, left in sides.items()),
    )


def as_published(bench):
    """The whole sets, with nothing planted."""
    with bench.ingested(as_filed(subjects("lfw"))) as (dataset, _):
        found = dataset.findings()
    for row in KNOWN:
        note(f"LFW's known {row['kind']}", [is_found(row, found)])
    listed = map(
        set, found.loc[found["kind"] == "same_person", ["subject", "other_subject"]].to_numpy()
    )
    note(
        "LFW's same_person findings that are listed",
        (any({row["a"], row["b"]} <= names for row in KNOWN) for names in listed),
    )
    with bench.ingested(as_filed(subjects("orl"))) as (dataset, raw):
        note("ORL's shots marked duplicate", dataset.samples["status"] == "duplicate")
        files = [str(file) for file in raw.glob("*/*")]
        for name, peer in PEERS.items():
            flagged = {max(pair) for pair in peer(files)}
            note("ORL's shots marked duplicate", (file in flagged for file in files), name)
    with bench.ingested(as_filed(subjects("mfr2"))) as (dataset, _):
        for kind in ("wrong_subject", "unusable_face", "low_quality"):
            note(
                f"MFR2's false alarms of {kind}",
                dataset.samples["id"].isin(dataset.findings(kind)["sample_id"]),
            )
    files = as_filed(subjects("lfw"))
    with bench.ingested(
        {f"{number}.jpg": file for number, file in enumerate(files.values())}, scheme="flat"
    ) as (dataset, _):
        rows = dataset.samples.query("status == 'kept'")
    rows = rows.assign(truth=[list(files)[int(path[:-4])].split("/")[0] for path in rows["path"]])
    both, ours, theirs = (
        (size * (size - 1)).sum()
        for size in (
            rows.groupby(keys).size() for keys in (["truth", "subject_id"], "subject_id", "truth")
        )
    )
    print(f"Clustering LFW with its names hidden: pairwise F1 {2 * both / (ours + theirs):.4f}")


def main():
    trials = {
        trial.__name__: trial
        for trial in (
            duplicates,
            other_edits,
            swaps,
            strangers,
            two_names,
            bystanders,
            across_ages,
            mixed_folders,
            forty_people,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--half", type=int, default=1)
    parser.add_argument("--only", default=",".join([*trials, "as_published"]))
    parser.add_argument(
        "--keep", help="A folder in which to keep what is measured, for the next run."
    )
    parser.add_argument(
        "--other-model", action="store_true", help="With 128 dimensions, and a common offset."
    )
    asked = parser.parse_args()
    lfw = {
        name: files for name, files in subjects("lfw", asked.half).items() if name not in TAINTED
    }
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(asked.keep or work, asked.other_model)
        bench.learn(as_filed({**subjects("lfw"), **subjects("orl"), **subjects("fgnet")}))
        if "duplicates" in asked.only or "other_edits" in asked.only:
            bench.learn(as_filed({**lfw, **subjects("fgnet", asked.half)}), "basic")
        for name in [name for name in trials if name in asked.only]:
            for seed in range(1, asked.seeds + 1):
                trials[name](bench, lfw, asked.half, random.Random(1000 * asked.half + seed))
        if "as_published" in asked.only:
            as_published(bench)
    show()


if __name__ == "__main__":
    main()
