"""What the panel's script and the grid's buttons call. Each reads its input and makes one call."""

import threading
from typing import Any

import fiftyone.operators as foo
from fiftyone import ViewField as F
from fiftyone.operators import types

from curate.dataset import Dataset
from curate.dataset.panel import panels
from curate.dataset.reviewing import captioned
from curate.errors import CurateError

ID = "curate_id"
MOST_SIMILAR = 200

_opening = threading.Lock()


def _is_ours(ctx: Any) -> bool:
    return ctx.dataset is not None and "curate" in ctx.dataset.info


def _dataset(ctx: Any) -> Dataset:
    if not _is_ours(ctx):
        raise CurateError("This dataset was not opened by `curate review`.")
    return Dataset(ctx.dataset.info["curate"]["manifests"])


def _chosen(ctx: Any) -> list[str]:
    """The open sample, or else the ticked ones, or else all that the grid shows, as after a lasso."""
    ids = [ctx.current_sample] if ctx.current_sample else ctx.selected
    lassoed = (ctx.extended_selection or {}).get("selection")
    if ids or lassoed:
        return list(ctx.dataset.select(ids or lassoed, ordered=True).values(ID))
    ctx.request_params["view_name"] = None  # With a saved view's name, filters would be ignored.
    return list(ctx.view.values(ID))


def _show(ctx: Any, view: Any) -> None:
    ctx.ops.clear_selected_samples()
    ctx.ops.set_view(view)
    ctx.ops.open_panel("Samples")


class Request(foo.Operator):  # type: ignore[misc]
    @property
    def config(self) -> Any:
        return foo.OperatorConfig("request", unlisted=True)

    def execute(self, ctx: Any) -> Any:
        try:
            with _opening:
                if (key := ctx.params["dataset_id"]) not in panels:
                    panels[key] = _dataset(ctx).panel(ctx.dataset)
            return {"answer": panels[key].answer(ctx.params["request"], ctx.params["arguments"])}
        except (CurateError, OSError) as error:
            return {"refusal": str(error)}


class ShowInGrid(foo.Operator):  # type: ignore[misc]
    @property
    def config(self) -> Any:
        return foo.OperatorConfig("show_in_grid", unlisted=True)

    def execute(self, ctx: Any) -> None:
        with _dataset(ctx).editing(ctx.dataset):
            theirs = ctx.dataset.match(F("subject_id").is_in(ctx.params["people"]))
        _show(ctx, theirs.sort_by([("subject", 1), ("age", 1), ("path", 1)], create_index=False))


class OpenSelection(foo.Operator):  # type: ignore[misc]
    @property
    def config(self) -> Any:
        return foo.OperatorConfig("open_selection", label="curate: edit these photos")

    def resolve_placement(self, ctx: Any) -> Any:
        button = types.Button(label="Edit these photos in curate", icon="fact_check", prompt=False)
        return types.Placement(types.Places.SAMPLES_GRID_ACTIONS, button) if _is_ours(ctx) else None

    def execute(self, ctx: Any) -> None:
        if _is_ours(ctx):
            ctx.trigger("curate/show_selection", {"ids": _chosen(ctx)})


class Similar(foo.Operator):  # type: ignore[misc]
    @property
    def config(self) -> Any:
        return foo.OperatorConfig("similar", label="curate: sort by similarity")

    def execute(self, ctx: Any) -> None:
        try:
            cosines = _dataset(ctx).similar(ctx.params.get("ids") or _chosen(ctx))
        except CurateError as error:
            ctx.ops.notify(str(error), variant="error")
            return
        captions = cosines.head(MOST_SIMILAR).map("{:.2f}".format).to_dict()
        _show(ctx, captioned(ctx.dataset, captions))


OPERATORS = (Request, ShowInGrid, OpenSelection, Similar)
