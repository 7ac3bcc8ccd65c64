"""The receipt: the SHA-256 of each input and output of a build, and the toolchain, for information."""

from __future__ import annotations

import ctypes
import platform
import zlib
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec

from ledgerpress.build.layout import source_files
from ledgerpress.errors import InputError
from ledgerpress.evidence.inventory import Inventory
from ledgerpress.files import sha256_bytes, sha256_file
from ledgerpress.study import RECEIPT_FILE, Study

__all__ = ["Receipt", "input_hashes", "make_receipt", "read_receipt", "source_files", "toolchain"]

RECEIPT_VERSION = 1

_PACKAGES = ("altair", "duckdb", "fonttools", "pikepdf", "polars", "pydyf", "vl-convert-python", "weasyprint")
_LIBRARIES = {
    "pango": ("pango_version_string", "libpango-1.0.so.0", "libpango-1.0.0.dylib"),
    "harfbuzz": ("hb_version_string", "libharfbuzz.so.0", "libharfbuzz.0.dylib"),
    "harfbuzz-subset": ("hb_version_string", "libharfbuzz-subset.so.0", "libharfbuzz-subset.0.dylib"),
}


class Receipt(msgspec.Struct, kw_only=True, frozen=True):
    version: int
    seal: str | None
    inputs: dict[str, str]
    outputs: dict[str, str]
    toolchain: dict[str, str]

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self, order="deterministic"), indent=2) + b"\n"


def input_hashes(study: Study, evidence: Inventory) -> dict[str, str]:
    sources = {name: sha256_file(study.path(name)) for name in source_files(study)}
    return sources | evidence.tag_hashes | {file.name: file.sha256 for file in evidence.files}


def make_receipt(seal: str | None, inputs: Mapping[str, str], outputs: Mapping[str, bytes]) -> Receipt:
    hashes = {name: sha256_bytes(content) for name, content in outputs.items()}
    return Receipt(
        version=RECEIPT_VERSION, seal=seal, inputs=dict(inputs), outputs=hashes, toolchain=toolchain()
    )


def read_receipt(path: Path) -> Receipt:
    """Raises InputError if it is missing, damaged or from a later release."""
    try:
        receipt = msgspec.json.decode(path.read_bytes(), type=Receipt)
    except FileNotFoundError:
        raise InputError("there is no receipt", "Run `ledgerpress build`", RECEIPT_FILE) from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"the receipt is damaged ({error})", "Run `ledgerpress build`", RECEIPT_FILE
        ) from None
    if receipt.version > RECEIPT_VERSION:
        raise InputError(
            f"the receipt has format version {receipt.version}", "Upgrade ledgerpress", RECEIPT_FILE
        )
    return receipt


@cache
def toolchain() -> dict[str, str]:
    """What the bytes of a PNG or a PDF can depend on."""
    return {
        "python": ".".join(platform.python_version_tuple()[:2]),
        "platform": f"{platform.system()} {platform.machine()}",
        "zlib": zlib.ZLIB_RUNTIME_VERSION,
        **{name: metadata.version(name) for name in _PACKAGES},
        **{name: _library_version(*where) for name, where in _LIBRARIES.items()},
    }


def _library_version(function: str, *file_names: str) -> str:
    for file_name in file_names:
        try:
            version = getattr(ctypes.CDLL(file_name), function)
        except (OSError, AttributeError):
            continue
        version.restype = ctypes.c_char_p
        return str(version().decode())
    return "not found"
