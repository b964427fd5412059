"""Model actions on replaced directories, sidecar labels, references and a colleague's copy."""

import shutil

import pandas as pd
import pytest

from curate import CurateError
from tests.dataset.world import ACTIONS, Folder, Skip, World
from tests.helpers import write
from tests.project import PEOPLE, photo, reencode_photo

SOURCE_ACTIONS = {
    "replace_directory": 2,
    "refuse_in_sidecars": 1,
    "add_reference": 2,
    "remove_reference": 4,
    "pull_other_batch": 2,
    "add_reencoded_forgotten_photo": 2,
    "release": 2,
}


class MultiSourceWorld(World):
    actions = ACTIONS | SOURCE_ACTIONS

    def __init__(self, start, root, seed):
        super().__init__(start, root, seed)
        self.reference = None  # The source name, and the person in it.

    def pick_new_person(self):
        people = set(PEOPLE) - {folder.person for folder in self.folders}
        return self.pick(person for person in people if len(self.unused[person]) >= 2)

    def replace_directory(self):
        """Replace all photos in a directory by those of a person who is new to the dataset."""
        old_folder, person = self.pick(self.living()), self.pick_new_person()
        if old_folder.person in self.ever_refused:  # The name is refused until somebody lifts that.
            self.ever_refused.add(person)
        shutil.rmtree(self.project.raw / old_folder.name)
        old_folder.files = {}
        self.folders.append(folder := Folder(person, old_folder.name, names={old_folder.name}))
        for file_name in ("1.jpg", "2.jpg"):
            self.put(folder, person, self.new_shot(person), name=file_name)
        self.project.ingest()

    def add_reencoded_forgotten_photo(self):
        person, shot, large = self.pick(
            file
            for folder in self.folders
            for file in folder.files.values()
            if folder.forgotten and file[:2] not in self.bystanders
        )
        path = f"{self.pick(self.living()).name}/{self.token()}r.jpg"
        self.project.add({path: reencode_photo(photo(person, shot, large), scale=0.85)})
        assert path not in self.project.samples().index
        (self.project.raw / path).unlink()

    def refuse_in_sidecars(self):
        """Write a refusal beside each photo of a directory. It outlasts those files."""
        folder = self.pick(
            folder
            for folder in self.living()
            if len(folder.own()) == len(folder.files) and self.one_subject(folder) == {folder}
        )
        files = pd.read_parquet(self.ds.path / "facts/files.parquet")
        if not (files["first_subject_id"] == self.subject_id(folder)).loc[files["present"]].any():
            raise Skip  # Photos that all came from elsewhere are refused one by one.
        paths = [self.project.raw / folder.name / name for name in folder.files]
        sidecars = [path.with_suffix(".json") for path in paths]
        write(self.project.raw, dict.fromkeys(sidecars, '{"consent": "no"}'))
        with pytest.raises(CurateError, match="may hold a refusal"):
            self.ds.export(self.project.root / "out", whole=True)
        self.project.ingest()
        self.record("refusal", folder)
        for sidecar in sidecars:
            sidecar.unlink()
        self.project.ingest()

    def add_reference(self):
        if self.reference:
            raise Skip
        name, person = f"r{self.token()}", self.pick(set(PEOPLE) - self.forgotten)
        files = {f"{name}/{k}.jpg": reencode_photo(photo(person, k), 1.2, 90) for k in (1, 2)}
        self.ds.ingest(write(self.project.root / name, files), reference=True, scheme="folders")
        self.reference = name, person

    def remove_reference(self):
        if not self.reference:
            raise Skip
        self.ds.remove_source(self.reference[0])
        self.reference = None

    def check_export(self, index, result):
        super().check_export(index, result)
        if self.reference and not result["leaks"]:
            assert self.reference[1] not in set(index["person"])
            self.counts["with a reference"] += 1

    def decide_in_copy(self, colleague, name):
        """Label the subject `name` in the colleague's copy, and return whether they refuse."""
        colleague.ds.set("badge", "from a colleague", subjects=name)
        answer = self.rng.choice(["yes", "no", "no in an edited sheet"])
        if answer in ("yes", "no"):
            colleague.ds.set("consent", answer, subjects=name)
        else:
            sheet_name = f"theirs{self.token()}.csv"
            colleague.ingest(labels=colleague.sheet(f"subject,consent\n{name},yes\n", sheet_name))
            colleague.sheet(f"subject,consent\n{name},no\n", sheet_name)
        return answer != "yes"

    def pull_other_batch(self):
        """Pull from a copy that has somebody else under the name of our next directory."""
        person = self.pick(p for p in set(PEOPLE) - self.forgotten if len(self.unused[p]) >= 2)
        name, root = self.free_name(), self.project.root.with_name("colleague")
        if any(folder.forgotten and name in folder.names for folder in self.folders):
            raise Skip
        if any(name in folder.names for folder in self.folders):
            name = f"s{100 + self.token()}"
        colleague = self.project.copy(root)
        shots = [self.new_shot(person) for _ in range(2)]
        colleague.add({f"{name}/{n}.jpg": photo(person, shot) for n, shot in enumerate(shots, 1)})
        has_refused = self.decide_in_copy(colleague, name)
        is_pulled_first = self.rng.random() < 0.5
        result = self.ds.pull(colleague.ds.path) if is_pulled_first else None
        candidates = [
            p for p in set(PEOPLE) - self.forgotten - {person} if len(self.unused[p]) >= 2
        ]
        if candidates:
            self.folders.append(folder := Folder(self.pick(candidates), name, names={name}))
            for file_name in ("1.jpg", "2.jpg"):
                self.put(folder, folder.person, self.new_shot(folder.person), name=file_name)
            self.project.ingest()
        result = result or self.ds.pull(colleague.ds.path)
        self.record("refusal" if has_refused else "pull", Folder(person, name), None, result)
        shutil.rmtree(root)
