"""From an Altair chart to its four files."""

from __future__ import annotations

import json
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from functools import cache
from importlib import metadata, resources
from typing import Any

import altair as alt
from altair.utils.schemapi import debug_mode

from ledgerpress.charts import renderer
from ledgerpress.charts.theme import CONFIG
from ledgerpress.files import sha256_bytes

Spec = dict[str, Any]

_RENDERING_CODE = ("fonts.py", "render_child.py", "svg.py")
_RENDERING_PACKAGES = (
    "vl-convert-python",
    "pikepdf",
    "pillow",
    "font-source-sans-pro",
    "font-source-serif-pro",
)


@contextmanager
def plain_altair() -> Iterator[None]:
    """Set aside the caller's Altair theme and row limit, and the validation of each object as it is made."""
    with alt.theme.enable("none"), alt.data_transformers.enable("default", max_rows=None), debug_mode(False):
        yield


def specification(spec: Spec, title: str, description: str) -> bytes:
    """The vl.json file: themed, described, and with a line for each row of data so that it diffs well."""
    own = spec.get("config", {})
    merged = {key: CONFIG[key] | own[key] for key in own if isinstance(CONFIG.get(key), dict)}
    whole = spec | {"config": CONFIG | own | merged, "description": description, "usermeta": {"title": title}}
    datasets = ",\n".join(
        f"{_compact(name)}:"
        + ("[\n" + ",\n".join(map(_compact, rows)) + "\n]" if _is_rows(rows) else _compact(rows))
        for name, rows in sorted(whole.pop("datasets", {}).items())
    )
    entries = [f"{_compact(key)}:{_compact(whole[key])}" for key in sorted(whole)]
    return ("{\n" + ",\n".join([*entries, f'"datasets":{{\n{datasets}\n}}']) + "\n}\n").encode()


def _is_rows(data: object) -> bool:
    return isinstance(data, list)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"), allow_nan=False)


def export(name: str, vl_json: bytes, store: MutableMapping[str, bytes]) -> dict[str, bytes]:
    """Raises RenderError. `store` keeps the drawn files under digests of all that they depend on."""
    keys = {
        kind: sha256_bytes(b"\0".join([_toolchain(), name.encode(), kind.encode(), vl_json]))
        for kind in renderer.FORMATS
    }
    files = {kind: content for kind, key in keys.items() if (content := store.get(key)) is not None}
    if files.keys() != keys.keys():
        files = renderer.render(name, vl_json)
        store.update({keys[kind]: content for kind, content in files.items()})
    return files | {"vl.json": vl_json}


@cache
def _toolchain() -> bytes:
    code = [(resources.files("ledgerpress.charts") / name).read_bytes() for name in _RENDERING_CODE]
    return b"\0".join([*code, *(metadata.version(package).encode() for package in _RENDERING_PACKAGES)])
