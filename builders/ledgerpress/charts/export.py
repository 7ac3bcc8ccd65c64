"""From a chart's specification to its four files."""

from __future__ import annotations

import json
from collections.abc import MutableMapping
from concurrent.futures import Executor
from functools import cache
from importlib import metadata, resources
from typing import Any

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


def specification(spec: Spec, title: str, description: str) -> bytes:
    """The vl.json file: themed, described, and with a line for each row of data so that it diffs well."""
    own = spec.get("config", {})
    merged = {key: CONFIG[key] | own[key] for key in own if isinstance(CONFIG.get(key), dict)}
    whole: Spec = spec | {
        "config": CONFIG | own | merged,
        "description": description,
        "usermeta": {"title": title},
    }
    datasets = [f"{_compact(name)}:{_by_line(rows)}" for name, rows in sorted(whole.pop("datasets").items())]
    entries = [f"{_compact(key)}:{_compact(whole[key])}" for key in sorted(whole)]
    entries.append('"datasets":{\n' + ",\n".join(datasets) + "\n}")
    return ("{\n" + ",\n".join(entries) + "\n}\n").encode(errors="replace")


def _by_line(rows: object) -> str:
    return "[\n" + ",\n".join(map(_compact, rows)) + "\n]" if isinstance(rows, list) else _compact(rows)


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"), allow_nan=False)


class Export:
    """Starts drawing a figure on `waiter`, unless `store` has its files under the digest of their inputs."""

    def __init__(
        self, name: str, vl_json: bytes, store: MutableMapping[str, bytes], waiter: Executor
    ) -> None:
        self._store = store
        self._keys = {
            kind: sha256_bytes(b"\0".join([_toolchain(), name.encode(), kind.encode(), vl_json]))
            for kind in renderer.FORMATS
        }
        kept = {kind: content for kind, key in self._keys.items() if (content := store.get(key)) is not None}
        self._files = kept | {"vl.json": vl_json}
        self._drawn = None if len(kept) == len(self._keys) else waiter.submit(renderer.render, name, vl_json)

    def files(self) -> dict[str, bytes]:
        """Waits for them. Raises RenderError."""
        for kind, content in self._drawn.result().items() if self._drawn else ():
            self._files[kind] = self._store[self._keys[kind]] = content
        return dict(sorted(self._files.items()))


@cache
def _toolchain() -> bytes:
    code = [(resources.files("ledgerpress.charts") / name).read_bytes() for name in _RENDERING_CODE]
    return b"\0".join([*code, *(metadata.version(package).encode() for package in _RENDERING_PACKAGES)])
