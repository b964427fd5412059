"""A model of a project that knows who is really in each photo, and random things to do to it.

It leaves out only what no tool could tell: a new photo of a forgotten person anywhere but in their
own folder. `world_sources` adds the actions that involve other sources and other copies.
"""

import random
import shutil
from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from curate import CurateError
from curate.domain import consent
from tests.helpers import write
from tests.project import PEOPLE, create_group_photo, photo, shots_of, with_truth


class Skip(Exception):
    """The chosen action is not possible now."""


@dataclass(eq=False)
class Folder:
    person: int
    name: str
    files: dict = field(default_factory=dict)  # Name: (person, shot, large).
    names: set = field(default_factory=set)  # All that it has had.
    forgotten: bool = False
    joined: "Folder | None" = None  # Into which all its files were moved.

    def own(self):
        return [name for name, (person, *_) in self.files.items() if person == self.person]


@dataclass(eq=False)
class Said:
    """A decision, or with no step a row of a sheet. It is about folders, or about one photograph."""

    what: str
    about: object
    value: object = None
    step: int | None = None
    sheet: str | None = None


# How often each is tried.
ACTIONS = {
    **dict.fromkeys(("add_photo", "add_copy", "retag", "save_again", "delete_file"), 3),
    **dict.fromkeys(("add_person", "add_second_folder", "misfile", "refile"), 3),
    "add_group_photo": 3,
    **dict.fromkeys(("rename", "swap", "empty_into_other_folder"), 3),
    **dict.fromkeys(("add_sheet", "edit_sheet", "import_sheet", "refuse", "lift"), 2),
    **dict.fromkeys(("label_person", "label_photo", "drop_photo", "merge", "move", "accept"), 3),
    **dict.fromkeys(
        ("renumber", "remove_sheet", "drop_person", "rename_person", "forget", "release"), 1
    ),
    "keep_photo": 1,
    "undo": 4,
    "export": 6,
}


class World:
    actions = ACTIONS

    def __init__(self, start, root, seed):
        self.project, self.rng = start.copy(root), random.Random(seed)
        self.ds = self.project.ds
        self.folders = [
            Folder(n, f"s{n}", {f"{k}.jpg": (n, k, False) for k in range(1, 5)}, {f"s{n}"})
            for n in range(1, 7)
        ]
        self.unused = {n: list(shots_of(n))[4 * (n < 7) :] for n in PEOPLE}
        self.said, self.sheets, self.releases, self.forgotten = [], {}, [], set()
        self.ever_refused, self.photos_near_a_refusal, self.retired = set(), set(), set()
        self.bystanders = {}  # By photograph, the (person, shot) of a second face in it.
        self.history, self.counts, self.serial = [], Counter(), 0

    def run(self, steps):
        while len(self.history) < steps:
            (action,) = self.rng.choices(list(self.actions), list(self.actions.values()))
            self.history.append(action)
            try:
                getattr(self, action)()
            except Skip:
                self.history.pop()
                continue
            self.counts[action] += 1
            self.check()
        assert self.ds.verify()["ok"]

    # What the model knows.

    def pick(self, choices):
        if not (choices := list(choices)):
            raise Skip
        return self.rng.choice(choices)

    def token(self):
        self.serial += 1
        return self.serial

    def living(self):
        return [f for f in self.folders if f.files and f.person not in self.forgotten]

    def files(self):
        return [
            (folder, name)
            for folder in self.living()
            for name, (person, shot, _) in folder.files.items()
            if not self.forgotten & {person, self.bystanders.get((person, shot), [0])[0]}
        ]

    def standing(self, what):
        return [said for said in self.said if said.what == what]

    def one_subject(self, folder):
        """The folders that curate has been told are one person with this one."""
        links = [{f, f.joined} for f in self.folders if f.joined] + [
            set(said.about) for said in self.standing("merge")
        ]
        group = {folder}
        for _ in links:
            group |= {member for link in links if link & group for member in link}
        return group

    def believed(self, folder, photograph):
        """The folder under whose person curate has the photograph."""
        moves = [said.value for said in self.standing("move") if said.about == photograph]
        return moves[-1] if moves else folder

    def subject_id(self, folder):
        name = self.pick(
            n for n in folder.own() if self.believed(folder, folder.files[n][:2]) is folder
        )
        return self.project.samples().at[f"{folder.name}/{name}", "subject_id"]

    def refusing(self):
        lifted = [refusal for said in self.standing("lift") for refusal in said.about]
        return {said.about.person for said in self.standing("refusal") if said not in lifted}

    def record(self, what, about, value=None, result=None):
        self.said.append(Said(what, about, value, result and result["step"]))
        if what == "refusal":
            self.ever_refused.add(about.person)

    def check(self):
        samples = self.project.samples()
        refused = consent.refused(samples)
        for folder in self.folders:
            if folder.person in self.ever_refused | self.forgotten:
                self.photos_near_a_refusal |= {file[:2] for file in folder.files.values()}
        assert refused[samples[["person", "bystander"]].isin(self.forgotten).any(axis=1)].all()
        rows = (
            samples.assign(refused=refused)
            .reindex(columns=["status", "refused", "age", "badge", "born"])
            .astype(object)
        )
        rows = rows.where(rows.notna(), None).to_dict("index")
        for folder, name in self.files():
            photograph, row = folder.files[name][:2], rows[f"{folder.name}/{name}"]
            holder = self.believed(folder, photograph)
            group = self.one_subject(holder)
            about = f"{folder.name}/{name}: {row}"
            if row["refused"]:
                assert (
                    photograph[0] in self.ever_refused or photograph in self.photos_near_a_refusal
                ), about
            ages = [said.value for said in self.standing("age") if said.about == photograph]
            assert row["age"] == (ages[-1] if ages else None), about
            for label in ("badge", "born"):
                values = {said.value for said in self.standing(label) if said.about in group}
                maybe = {s.value for s in self.standing(f"maybe {label}") if s.about in group}
                assert row[label] in (values or {None}) | maybe, about
            rulings = [
                s
                for s in self.said
                if (s.what == "photo" and s.about == photograph)
                or (s.what == "drop person" and s.about in group)
            ]
            dropped = bool(rulings) and rulings[-1].value == "dropped"
            assert (
                row["status"] == "dropped" if dropped else row["status"] != "dropped" or rulings
            ), about

    # Files and folders. Each change is followed by an ingest.

    def put(self, folder, person, shot, large=False, name=None, comment=None):
        name = name or f"{self.token()}n.jpg"
        folder.files[name] = person, shot, large
        if bystander := self.bystanders.get((person, shot)):
            frame_size = (476, 266) if large else (340, 190)
            data = create_group_photo(person, shot, *bystander, frame_size, comment)
        else:
            data = photo(person, shot, large, comment)
        write(self.project.raw, {f"{folder.name}/{name}": data})

    def new_shot(self, person):
        shot = self.pick(self.unused[person])
        self.unused[person].remove(shot)
        return shot

    def free_name(self):
        taken = {folder.name for folder in self.folders if folder.files} | self.retired
        return next(f"s{n}" for n in range(1, 999) if f"s{n}" not in taken)

    def new_folder(self, person):
        if len(self.unused[person]) < 2:
            raise Skip
        folder = Folder(person, self.free_name())
        folder.names.add(folder.name)
        self.folders.append(folder)
        for _ in range(2):
            self.put(folder, person, self.new_shot(person))
        self.project.ingest()

    def add_photo(self):
        folder = self.pick(f for f in self.folders if f.own())
        if folder.forgotten and len(folder.own()) < len(folder.files):
            raise Skip
        self.put(folder, folder.person, self.new_shot(folder.person))
        self.project.ingest()

    def add_group_photo(self):
        folder = self.pick(self.living())
        bystander = self.pick(set(PEOPLE) - self.forgotten - {folder.person})
        shot = self.new_shot(folder.person)
        self.bystanders[folder.person, shot] = bystander, self.pick(shots_of(bystander))
        self.put(folder, folder.person, shot)
        self.project.ingest()

    def add_copy(self):
        folder, name = self.pick(self.files())
        self.put(folder, *folder.files[name][:2], large=self.rng.random() < 0.6)
        self.project.ingest()

    def retag(self):
        folder = self.pick(f for f in self.folders if f.files)
        name = self.pick(folder.files)
        self.put(folder, *folder.files[name], name=name, comment=f"rated {self.token()}")
        self.project.ingest()

    def save_again(self):
        folder, name = self.pick(self.files())
        person, shot, large = folder.files[name]
        self.put(folder, person, shot, not large, name)
        self.project.ingest()

    def delete_file(self):
        folder, name = self.pick(self.files())
        if len({folder.files[own][:2] for own in folder.own() if own != name}) < 2:
            raise Skip
        del folder.files[name]
        (self.project.raw / folder.name / name).unlink()
        self.project.ingest()

    def add_person(self):
        self.new_folder(self.pick(set(PEOPLE) - {folder.person for folder in self.folders}))

    def add_second_folder(self):
        self.new_folder(self.pick(self.living()).person)

    def misfile(self):
        folder = self.pick(
            f
            for f in self.living()
            if len(f.own()) == len(f.files) and len({file[:2] for file in f.files.values()}) > 2
        )
        person = self.pick(f.person for f in self.living() if f.person != folder.person)
        self.put(folder, person, self.new_shot(person))
        self.project.ingest()

    def misfiled(self):
        folder, name = self.pick((f, n) for f, n in self.files() if n not in f.own())
        return (
            folder,
            name,
            self.pick(f for f in self.living() if f.person == folder.files[name][0]),
        )

    def refile(self):
        folder, name, home = self.misfiled()
        copies = [n for n, file in folder.files.items() if file[:2] == folder.files[name][:2]]
        if 2 * len(copies) > len(folder.files):
            raise Skip
        for copy in copies:
            home.files[copy] = folder.files.pop(copy)
            self.project.move(f"{folder.name}/{copy}", f"{home.name}/{copy}")
        self.project.ingest()

    def renamed(self, names):
        """`names` has the new name of each folder that gets one."""
        for folder in names:
            self.project.move(folder.name, f"moving-{folder.name}")
        for folder, name in names.items():
            self.project.move(f"moving-{folder.name}", name)
            if folder.forgotten:
                self.retired |= {folder.name, name}
            folder.name = name
            folder.names.add(name)
        self.project.ingest()

    def rename(self):
        self.renamed({self.pick(f for f in self.folders if f.files): self.free_name()})

    def swap(self):
        first, second = self.rng.sample([folder for folder in self.folders if folder.files], 2)
        self.renamed({first: second.name, second: first.name})

    def renumber(self):
        if len(self.living()) < 6:
            raise Skip
        gone = self.pick(f for f in self.folders if f.files)
        shutil.rmtree(self.project.raw / gone.name)
        gone.files = {}
        self.retired.add(gone.name)
        rest = sorted((f for f in self.folders if f.files), key=lambda f: int(f.name[1:]))
        self.renamed({folder: f"s{number}" for number, folder in enumerate(rest, 1)})

    def two_folders(self):
        return self.pick(
            (a, b)
            for a in self.living()
            for b in self.living()
            if a is not b and a.person == b.person
        )

    def empty_into_other_folder(self):
        old, new = self.two_folders()
        for name in list(old.files):
            new.files[moved := f"{self.token()}m.jpg"] = old.files.pop(name)
            self.project.move(f"{old.name}/{name}", f"{new.name}/{moved}")
        (self.project.raw / old.name).rmdir()
        old.joined = new
        self.project.ingest()

    # Sheets, written in the names of their day.

    def row(self, sheet):
        """A new row of a sheet, which must not say of one subject what it says already."""
        rows = self.sheets.get(sheet, [])
        folder = self.pick(
            f
            for f in self.living()
            if all(
                f.name != name and f not in self.one_subject(other) and f.person != other.person
                for other, name, _ in rows
            )
        )
        said = "no" if self.rng.random() < 0.25 else "yes"
        self.sheets[sheet] = [*rows, (folder, folder.name, said)]
        lines = "".join(
            f"{name},{said},born-{own.person}\n" for own, name, said in self.sheets[sheet]
        )
        self.project.sheet("subject,Consent given,born\n" + lines, sheet)
        # The labels under a forgotten person's name may be theirs, and are not promised to anybody.
        is_promised = not any(f.forgotten and folder.name in f.names for f in self.folders)
        what = "born" if is_promised else "maybe born"
        self.said.append(Said(what, folder, f"born-{folder.person}", sheet=sheet))
        if said == "no":
            self.record("refusal", folder)

    def add_sheet(self):
        if len(self.sheets) > 2:
            raise Skip
        self.row(sheet := f"sheet{self.token()}.csv")
        self.project.ingest(labels=self.project.root / sheet)

    def edit_sheet(self):
        self.row(self.pick(self.sheets))
        if self.rng.random() < 0.5:
            self.export()
        self.ds.status()

    def remove_sheet(self):
        sheet = self.pick(self.sheets)
        self.ds.remove_sheet(sheet)
        del self.sheets[sheet]
        self.said = [said for said in self.said if said.sheet != sheet]

    def import_sheet(self):
        folder, said = self.pick(self.living()), self.rng.choice(["no", "yes", "yes"])
        result = self.ds.import_labels(
            self.project.sheet(f"subject,consent\n{folder.name},{said}\n", "import.csv")
        )
        if said == "no" and result["step"]:
            self.for_each_name("refusal", folder, None, result)

    # Decisions.

    def for_each_name(self, what, folder, value, result):
        for member in self.one_subject(folder):
            self.record(what, member, value, result)

    def refuse(self):
        folder = self.pick(self.living())
        self.for_each_name(
            "refusal",
            folder,
            None,
            self.ds.set("consent", "withdrawn", subjects=self.subject_id(folder)),
        )

    def lift(self):
        folder = self.pick(f for f in self.living() if f.person in self.refusing())
        lifted = [
            said for said in self.standing("refusal") if said.about in self.one_subject(folder)
        ]
        self.record(
            "lift", lifted, None, self.ds.set("consent", "yes", subjects=self.subject_id(folder))
        )

    def label_person(self):
        folder = self.pick(self.living())
        value = f"{folder.person}-{self.token()}"
        self.for_each_name(
            "badge", folder, value, self.ds.set("badge", value, subjects=self.subject_id(folder))
        )

    def drop_person(self):
        folder = self.pick(self.living())
        self.for_each_name(
            "drop person", folder, "dropped", self.ds.drop(subjects=self.subject_id(folder))
        )

    def rename_person(self):
        result = self.ds.set(
            "subject", f"Name {self.token()}", subjects=self.subject_id(self.pick(self.living()))
        )
        self.record("rename", None, None, result)

    def sample(self, status):
        samples = self.project.samples()
        folder, name = self.pick(
            (f, n) for f, n in self.files() if samples.at[f"{f.name}/{n}", "status"] in status
        )
        return f"{folder.name}/{name}", folder.files[name][:2]

    def label_photo(self):
        (path, photograph), age = (
            self.sample(("kept", "duplicate", "dropped")),
            self.rng.randrange(1, 99),
        )
        self.record("age", photograph, age, self.ds.set("age", age, path))

    def drop_photo(self):
        path, photograph = self.sample(("kept",))
        self.record("photo", photograph, "dropped", self.ds.drop(path))

    def keep_photo(self):
        path, photograph = self.sample(("dropped",))
        self.record("photo", photograph, "kept", self.ds.keep(path))
        assert self.project.samples().at[path, "status"] == "kept"

    def merge(self):
        old, new = self.two_folders()
        if old in self.one_subject(new):
            raise Skip
        self.record(
            "merge", (old, new), None, self.ds.merge(self.subject_id(old), self.subject_id(new))
        )

    def move(self):
        folder, name, home = self.misfiled()
        result = self.ds.set("subject", self.subject_id(home), f"{folder.name}/{name}")
        self.record("move", folder.files[name][:2], home, result)

    def accept(self):
        """Whatever curate suggests for a misfiled photo must be true."""
        samples = self.project.samples()
        finding = self.pick(
            self.ds.findings("wrong_subject").dropna(subset="other_subject_id").to_dict("records")
        )
        person, shot = samples.loc[finding["path"], ["person", "shot"]]
        homes = [
            f
            for f, n in self.files()
            if n in f.own()
            and self.believed(f, f.files[n][:2]) is f
            and samples.at[f"{f.name}/{n}", "subject_id"] == finding["other_subject_id"]
        ]
        home = self.pick(homes)
        assert home.person == person
        self.record("move", (person, shot), home, self.ds.accept(finding["id"]))

    def undo(self):
        log = self.ds.log()
        step = self.pick(sorted({said.step for said in self.said} & set(log["step"])))
        self.ds.undo(int(step))
        self.said = [said for said in self.said if said.step != step]

    def forget(self):
        folder = self.pick(self.living())
        if len({f.person for f in self.living()}) < 6:
            raise Skip
        group = self.one_subject(folder)
        if any(len(member.own()) < len(member.files) for member in group):
            raise Skip  # That would erase somebody else's photo too.
        self.ds.forget(self.subject_id(folder), confirm=True)
        self.forgotten.add(folder.person)
        for member in group:
            member.forgotten = True
            self.retired |= member.names
        # What was said of them went with them.
        self.said = [
            said for said in self.said if not (said.what == "move" and said.value in group)
        ]

    # Publishing.

    def splittable(self):
        try:
            self.ds.split(ratios="50/50", fresh=True)
        except CurateError as error:
            assert (
                "cannot fill" in str(error)
                or "leaves no sample" in str(error)
                or "Ties chain" in str(error)
                or "No sample is kept" in str(error)
            )
            return False
        return True

    def release(self):
        if not self.splittable():
            raise Skip
        self.releases.append(self.ds.release(f"v{self.token()}")["name"])

    def export_split(self, release):
        try:
            return self.ds.export(self.project.root / "out", release=release)
        except CurateError as error:
            if "leak" not in str(error) or not release:
                raise
        self.counts["leaking releases"] += 1
        assert self.ds.audit(release=release)["verdict"] == "leak"
        return self.ds.export(self.project.root / "out", release=release, allow_leaks=True)

    def check_export(self, index, result):
        shown = {*index["person"], *index["bystander"]}
        assert not shown & (self.refusing() | self.forgotten)
        if not result["leaks"]:
            assert index.groupby("person")["split"].nunique().max() == 1
        withheld_bystanders = {b for b, _ in self.bystanders.values()} & self.refusing()
        self.counts["with a refusing bystander"] += bool(withheld_bystanders)

    def export(self):
        for release in [
            *[None] * self.splittable(),
            *self.rng.sample(self.releases, min(1, len(self.releases))),
        ]:
            try:
                result = self.export_split(release)
            except CurateError as error:
                # A release may have lost a file, or everybody on one side.
                assert release and ("Restore it" in str(error) or "no usable sample" in str(error))
                continue
            index = with_truth(pd.read_parquet(self.project.root / "out/index.parquet"))
            self.check_export(index, result)
            self.counts["exports checked"] += 1
            self.counts["with somebody to leave out"] += bool(self.refusing() | self.forgotten)
