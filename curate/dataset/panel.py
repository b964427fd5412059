"""What the review's panel can ask and do. Each request is a method."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from curate.dataset import baselines_page, deciding, faces, freshness
from curate.domain.decisions import Decision
from curate.domain.edits import Editor
from curate.domain.row import Row
from curate.domain.tables import records
from curate.errors import CurateError
from curate.screens import (
    choices,
    labelling,
    names,
    outcomes,
    people,
    photo,
    pictures,
    sheet,
    steps,
)
from curate.screens.catalogue import Catalogue, Changed
from curate.screens.rounds import Round
from curate.screens.share import Share
from curate.sources.samples import Sources
from curate.storage import runs
from curate.storage.manifests import Manifests, who

if TYPE_CHECKING:
    from curate.review.mirror import Mirror

_REQUESTS = frozenset(
    {"screens", "screen", "selection", "people", "photo", "pictures", "labels", "values", "spell"}
    | {"save", "undo", "redo", "pulse", "recheck"}
)

panels: dict[str, "Panel"] = {}  # By dataset, since loading one takes longer than most requests.


class Panel:
    def __init__(self, manifests: Manifests, mirror: "Mirror", share: Share | None = None) -> None:
        self._manifests, self._mirror, self._share = manifests, mirror, share or Share()
        self._saving = threading.Lock()
        self._load()
        self._baselines = baselines_page.BaselinesPage(manifests, lambda: self._catalogue)

    def answer(self, request: str, arguments: Row) -> Row:
        if self._share.blind and request in baselines_page.REQUESTS - {"job"}:
            raise self._only_opinions()
        if request not in _REQUESTS | baselines_page.REQUESTS:
            raise CurateError(f"The panel has no request {request!r}. Reload the page.")
        return dict(
            getattr(self if request in _REQUESTS else self._baselines, request)(**arguments)
        )

    def _only_opinions(self) -> CurateError:
        return CurateError(f"This review is blind, and only takes your {self._share.blind}.")

    def _stamp(self) -> str:
        return self._manifests.stamp("samples.parquet")

    def _load(self) -> None:
        with self._manifests.reading():
            self._sources = Sources(self._manifests, self._manifests.state())
            editor = self._manifests.editor()
            seen = Catalogue(self._share.as_seen(editor, who()), self._share.ids)
            self._loaded, self._unhidden = (self._stamp(), seen), Catalogue(editor)

    @property
    def _catalogue(self) -> Catalogue:
        """During a save, it is the one from before, so that no screen waits for the disk."""
        if not self._saving.locked() and self._loaded[0] != self._stamp():
            self._load()
        return self._loaded[1]

    @property
    def _whole(self) -> Catalogue:
        """With nothing hidden, for what gives no sample's value away."""
        return self._unhidden if self._share.blind else self._catalogue

    @contextmanager
    def _writing(self) -> Iterator[Editor]:
        with self._saving, self._manifests.writing():
            if self._loaded[0] != self._stamp():
                self._load()
            yield self._loaded[1].editor
            self._load()

    def screens(self, round: Row, at: str | None, number: int, answered: Sequence[str]) -> Row:
        catalogue, going = self._catalogue, Round(**round)
        found = going.upcoming(catalogue, at, number, answered)
        made = [{**going.screen(catalogue, key), "number": n} for key, n in found.pop("keys")]
        return {**found, "screens": made}

    def screen(self, round: Row, key: str, unfolded: bool = False) -> Row:
        return Round(**round).screen(self._catalogue, key, unfolded)

    def selection(self, ids: Sequence[str]) -> Row:
        return sheet.of_selection(self._catalogue, ids)

    def people(self, search: str, only: str, start: int, count: int) -> Row:
        return people.page(self._catalogue, search, only, start, count)

    def photo(self, id: str) -> Row:
        row = (catalogue := self._catalogue).row(id)
        return photo.screen(catalogue, row, faces.detected(self._manifests, self._whole.row(id)))

    def pictures(self, keys: Sequence[str]) -> Row:
        return pictures.pictures(self._whole, self._sources, keys)

    def labels(self, whole: bool, ids: list[str]) -> Row:
        return {"labels": labelling.now(self._catalogue, whole, ids)}

    def values(self, label: str) -> Row:
        label = labelling.checked(label)["label"]
        return {"label": label, **labelling.values(self._whole, label)}

    def spell(self, label: str, value: str, unsaved: Sequence[str] = ()) -> Row:
        return {"value": labelling.as_in_use(self._whole, label, value, unsaved)}

    def _decisions(self, editor: Editor, answer: Row) -> list[Decision]:
        what = answer["type"]
        if self._share.blind:
            if (what, answer.get("label")) != ("label", self._share.blind):
                raise self._only_opinions()
            return labelling.decisions(editor, answer, blind=True)
        if what == "sheet":
            return outcomes.decisions(editor, answer["tiles"], answer["findings"])
        if what == "choice":
            return choices.decisions(editor, answer["key"], answer["choice"])
        if what == "label":
            return labelling.decisions(editor, answer)
        if what == "name":
            if (rows := editor.photos_of([answer["id"]])).empty:
                raise Changed("This person")
            name = names.new_name(editor, answer["name"], answer["id"])
            is_same = name == editor.name_of(answer["id"])
            return [] if is_same else editor.set_subject(rows, name, [answer["id"]])
        (row,) = records(outcomes.as_shown(editor, [answer["tile"]]))
        if what == "prefer":
            return editor.prefer(row)
        if what == "turn":
            return editor.choose_face(row, faces.turned(self._manifests, row, answer["degrees"]))
        return editor.choose_face(row, faces.measure(self._manifests, row, answer["face"]))

    def save(self, answers: Sequence[Row]) -> Row:
        """Each answer is one step, and all are on disk when this returns. They must be about
        different people or photos. At one that is refused, the rest are left unsaved."""
        made, refusal = [], None
        with self._writing() as editor:
            try:
                for answer in answers:
                    made.append(self._decisions(editor, answer))
            except CurateError as error:
                refusal = str(error)
            rows = self._manifests.decide_steps(filter(None, made))
        ids = iter(rows["step_id"].unique())
        return {"steps": [next(ids) if own else None for own in made], "refusal": refusal}

    def undo(self, step: str) -> Row:
        """`said` is None if the step had been undone already."""
        with self._writing() as editor:
            numbers = editor.ledger.log.loc[editor.ledger.log["step_id"] == step, "step"]
            if numbers.empty:
                return {"said": None}
            deciding.undo(self._manifests, int(numbers.iloc[0]))
        return {"said": steps.described(editor, step)}

    def redo(self, step: str) -> Row:
        with self._writing() as editor:
            log = editor.ledger.decisions
            rows = self._manifests.decide_steps([records(log[log["step_id"] == step])])
        again = rows["step_id"].iloc[0] if len(rows) else None
        return {"step": again, "said": steps.described(self._catalogue.editor, again)}

    def recheck(self) -> Row:
        """Before the panel says that nothing is left."""
        with self._manifests.ingesting.hold():
            pass  # A check that is under way ends first.
        freshness.refresh_to_show(self._manifests, False)
        return {}

    def pulse(self, since: str | None, undo: str | None, redo: str | None) -> Row:
        """What the page polls: whether the dataset has changed, and the grid's samples that have."""
        editor, grid, evaluations = self._catalogue.editor, None, None
        with suppress(CurateError), self._manifests.syncing.hold(wait=0):
            grid, evaluations = self._mirror.changes(since), self._mirror.evaluations()
        return {
            "version": self._loaded[0],
            "grid": grid,
            "runs": runs.stamp(self._manifests),
            "evaluations": evaluations,
            "undo": undo and steps.described(editor, undo),
            "redo": redo and steps.described(editor, redo),
        }
