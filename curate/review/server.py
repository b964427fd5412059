"""The App's server, in this process, so that nothing can be left running or be mistaken for ours."""

import asyncio
import logging
import os
import signal
import threading
import webbrowser
from typing import Any

import fiftyone as fo
import pandas as pd

from curate.domain.decisions import now
from curate.domain.row import Row
from curate.errors import CurateError, option
from curate.review import layout, mongodb, run_names
from curate.review.documents import ID
from curate.review.session import Session

log = logging.getLogger(__name__)

PORT = 5151


def choose_port(asked: int | None) -> int:
    if asked is not None and not 0 < asked < 65536:
        raise CurateError(f"{option('port')} is {asked}. Give 1 to 65535.")
    for port in range(PORT, PORT + 100) if asked is None else [asked]:
        if not mongodb.listening(port):
            return port
    raise CurateError(f"The port {port} is in use. Give another with {option('port')}.")


def _opening(session: Session, share: pd.Series | None, blind: Row | None) -> dict[str, Any]:
    """The panels and the view. A run opens on its mistakes, beside its evaluation."""
    dataset, key = session.dataset, run_names.key_of(session.run or "")
    with session.mirror.changing() as own:  # The panel's script reads it.
        opened_on = session.run and {"run": session.run, "time": now()}
        own.info["curate"] = {**own.info["curate"], "opened_on": opened_on, "blind": blind}
        own.save()
    if blind:  # The grid would show the label.
        return {"spaces": fo.Space(children=[fo.Panel(type=layout.PANEL, pinned=True)])}
    if session.run is None or not dataset.has_evaluation(key):
        view = None if share is None else dataset.select_by(ID, share.tolist())
        return {"spaces": dataset.load_workspace(layout.WORKSPACE), "view": view}
    page = {
        "page": "evaluation",
        "key": key,
        "id": str(dataset._doc.evaluations[key].id),
        "init": True,
    }
    panel = fo.Panel(type="model_evaluation_panel_builtin", state={"state": {"view": page}})
    wrong = dataset.load_saved_view(run_names.view_title(session.run))
    return {"spaces": layout.beside_the_grid(panel, 0.6), "view": wrong if len(wrong) else None}


async def _serve(session: Session, port: int, browser: bool, opening: dict[str, Any]) -> None:
    from fiftyone.core.state import StateDescription, build_color_scheme
    from fiftyone.server import events
    from fiftyone.server.app import app
    from fiftyone.server.events import state
    from hypercorn.asyncio import serve
    from hypercorn.config import Config

    loop, stop, config = asyncio.get_running_loop(), asyncio.Event(), Config()
    config.bind, config.graceful_timeout, config.errorlog = [f"{mongodb.HOST}:{port}"], 0.5, None
    events.set_port(port)
    fo.config.plugins_cache_enabled = True  # Else every click imports every plugin again.
    # It warns that a server with no replicas is polled.
    logging.getLogger("fiftyone.operators.store.notification_service").setLevel(logging.ERROR)
    colours = build_color_scheme(dataset=session.dataset)
    state.set_state(StateDescription(dataset=session.dataset, color_scheme=colours, **opening))

    async def announce_and_wait() -> None:
        url = f"http://localhost:{port}"
        log.info(
            "The review is open at %s\nEdits are saved as you make them. Press Ctrl-C to end it.",
            url,
        )
        if browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        await stop.wait()

    names = (
        ("SIGINT", "SIGTERM", "SIGHUP")
        if threading.current_thread() is threading.main_thread()
        else ()
    )
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = [
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set)) for number in numbers
    ]
    loop.set_exception_handler(
        lambda loop, context: None if stop.is_set() else loop.default_exception_handler(context)
    )
    try:
        await serve(app, config, shutdown_trigger=announce_and_wait)
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def serve(
    session: Session, port: int, browser: bool, share: pd.Series | None, blind: Row | None
) -> None:
    """`share` has the ids that the grid opens on, and `blind` tells the script what to ask for."""
    os.environ["FIFTYONE_SERVER"] = "1"
    try:
        asyncio.run(_serve(session, port, browser, _opening(session, share, blind)))
    finally:
        del os.environ["FIFTYONE_SERVER"]
