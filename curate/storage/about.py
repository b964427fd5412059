"""What only the dataset's maker can say about it."""

from curate.storage import codec
from curate.storage.manifests import Manifests

FILE = "about.json"
FIELDS = (
    "title",
    "description",
    "creator",
    "provenance",
    "licence",
    "intended_use",
    "citation",
    "url",
)


def read(manifests: Manifests) -> dict[str, str]:
    path = manifests.root / FILE
    stored = codec.load_json(path) if path.exists() else {}
    return {name: stored[name] for name in FIELDS if stored.get(name)}


def update(manifests: Manifests, given: dict[str, str]) -> dict[str, str]:
    manifests.require()
    with manifests.reading():
        if given:
            manifests.commit({FILE: codec.encode_json({**read(manifests), **given})})
        return read(manifests)
