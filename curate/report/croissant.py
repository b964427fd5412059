"""An export's description in MLCommons Croissant 1.0."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from curate.domain.decisions import now
from curate.storage.hashes import sha256_of
from curate.storage.paths import EXPORT_INDEX

_TERMS = (
    "citeAs column containedIn extract field fileObject fileProperty fileSet format includes isLiveDataset "
    "jsonPath key md5 parentField path recordSet references regex repeated replace separator "
    "source subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{name: {"@id": f"cr:{name}", "@type": "@json"} for name in ("data", "examples")},
    **{name: f"cr:{name}" for name in _TERMS.split()},
}
_TYPES = {pa.int64(): "sc:Integer", pa.float64(): "sc:Float", pa.bool_(): "sc:Boolean"}
_SHARDS = {".tar": "application/x-tar", ".rec": "application/octet-stream"}
_ABOUT = {
    "description": "description",
    "licence": "license",
    "citation": "citeAs",
    "url": "url",
    "provenance": "rai:dataCollection",
    "intended_use": "rai:dataUseCases",
}


def _node(kind: str, key: str, **rest: Any) -> dict[str, Any]:
    return {"@type": f"cr:{kind}", "@id": key, "name": key, **rest}


def _file(folder: Path, name: str, kind: str) -> dict[str, Any]:
    return _node(
        "FileObject", name, contentUrl=name, encodingFormat=kind, sha256=sha256_of(folder / name)
    )


def _version(release: dict[str, Any] | None) -> str:
    """Croissant asks for MAJOR.MINOR.PATCH. Each erasure from a release is a patch to it."""
    if release is None:
        return "0.0.0"
    if not (found := re.fullmatch(r"[vV]?(\d+(?:\.\d+){0,2})", release["name"])):
        return str(release["name"])
    major, minor, patch = [*map(int, found[1].split(".")), 0, 0][:3]
    return f"{major}.{minor}.{patch + len(release['amendments'])}"


def write(
    folder: Path, index: pa.Table, about: dict[str, str], release: dict[str, Any] | None
) -> None:
    names = index["file_name"].unique().to_pylist() if "file_name" in index.column_names else []
    extensions = sorted({name.rpartition(".")[2] for name in names} & {"jpg", "png"})
    shards = [name for name in names if name.endswith(tuple(_SHARDS))]
    files = [_file(folder, EXPORT_INDEX, "application/x-parquet")]
    files += [_file(folder, name, _SHARDS[Path(name).suffix]) for name in shards]
    fields = [
        _node(
            "Field",
            f"samples/{field.name}",
            dataType=_TYPES.get(field.type, "sc:Text"),
            source={"fileObject": {"@id": EXPORT_INDEX}, "extract": {"column": field.name}},
        )
        for field in index.schema
    ]
    record_sets = [_node("RecordSet", "samples", field=fields)]
    tars = [name for name in shards if name.endswith(".tar")]
    for extension in ["jpg"] if tars else extensions:
        key, kind = f"{extension}-files", f"image/{extension.replace('jpg', 'jpeg')}"
        inside = {"containedIn": [{"@id": name} for name in tars]} if tars else {}
        pattern = f"*.{extension}" if tars else f"**/*.{extension}"
        files.append(_node("FileSet", key, includes=pattern, encodingFormat=kind, **inside))
        parts = (("file_name", "sc:Text", "fullpath"), ("image", "sc:ImageObject", "content"))
        fields = [
            _node(
                "Field",
                f"{extension}/{name}",
                dataType=kind,
                source={"fileSet": {"@id": key}, "extract": {"fileProperty": part}},
            )
            for name, kind, part in parts
        ]
        record_sets.append(_node("RecordSet", extension, field=fields))
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": about.get("title", "Face dataset"),
        "version": _version(release),
        "datePublished": (release["time"] if release else now())[:10],
        **{term: about[name] for name, term in _ABOUT.items() if name in about},
        **(
            {"creator": {"@type": "sc:Organization", "name": about["creator"]}}
            if "creator" in about
            else {}
        ),
        "distribution": files,
        "recordSet": record_sets,
    }
    (folder / "croissant.json").write_text(json.dumps(document, indent=1), encoding="utf-8")
