"""Which databases hold a view of these manifests, and whether a review of one was cut short."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from curate.domain import schema as s
from curate.errors import CurateError
from curate.review import executables
from curate.storage import codec
from curate.storage.manifests import Manifests

OWN, USERS = "own", "users"  # Our server, or whichever FiftyOne is configured to use.
_FILE = "review.json"


def dataset_name(manifests: Manifests) -> str:
    words = re.sub(r"[^A-Za-z0-9]+", "-", f"{manifests.root.parent.name}-{manifests.root.name}")
    return f"curate-{words.strip('-').removeprefix('curate-')[-40:]}-{s.opaque_id('', manifests.root.resolve())[:6]}"


def read(manifests: Manifests) -> dict[str, Any]:
    """`datasets` has [server, name] for each that was made, and `open` that of a review under way."""
    path = manifests.root / _FILE
    return codec.load_json(path) if path.exists() else {"datasets": [], "open": None}


def mark(manifests: Manifests, dataset: list[str] | None) -> None:
    known = read(manifests)["datasets"]
    if dataset is not None and dataset not in known:
        known.append(dataset)
    manifests.commit({_FILE: codec.encode_json({"datasets": known, "open": dataset})})


def interrupted(manifests: Manifests) -> bool:
    if not read(manifests)["open"]:
        return False
    return not os.access(manifests.root, os.W_OK) or not manifests.reviewing.is_held()


def for_the_app() -> str:
    """Ours, unless the user has a server, or this process is already connected to another."""
    import fiftyone as fo

    return (
        USERS
        if fo.config.database_uri or sys.modules["fiftyone.core.odm.database"]._client
        else OWN
    )


def _connect_to_user_database() -> Any:
    """Return the pymongo database that FiftyOne is configured to use.

    FiftyOne calls `find_mongod` only when it has no URI and no running server to attach to. It has
    no setting for the executable, so that method is replaced for the duration of this call.
    """
    from fiftyone.core import config, odm
    from fiftyone.core.service import DatabaseService

    def find_mongod() -> str:
        return executables.select_for_fiftyone(Path(config.load_config().database_dir)).path

    original = vars(DatabaseService)["find_mongod"]
    DatabaseService.find_mongod = staticmethod(find_mongod)
    try:
        return odm.get_db_conn()
    finally:
        DatabaseService.find_mongod = original


@contextmanager
def connected(manifests: Manifests, server: str) -> Iterator[Any]:
    """Yields the pymongo database. FiftyOne, where it is imported, uses the same."""
    import pymongo

    from curate.review import mongodb

    try:
        if server == USERS:
            yield _connect_to_user_database()
            return
        with mongodb.own(manifests) as uri, pymongo.MongoClient(uri) as client:
            yield client["fiftyone"]
    except pymongo.errors.ConnectionFailure as error:
        raise CurateError(
            f"The FiftyOne database does not answer ({str(error)[:200]}). Check FIFTYONE_DATABASE_URI."
        ) from error


def delete_all(manifests: Manifests) -> list[str]:
    """From the user's database; ours goes with the cache. Returns those that were not there."""
    from curate.review import mongodb

    mongodb.stop_leftover(manifests.cache("database"))
    unreached = []
    for server, name in read(manifests)["datasets"]:
        if server == USERS:
            with connected(manifests, server) as db:
                import fiftyone as fo

                if db.datasets.find_one({"name": name, "info.curate": {"$exists": True}}):
                    fo.delete_dataset(name)
                else:
                    unreached.append(name)
    return unreached
