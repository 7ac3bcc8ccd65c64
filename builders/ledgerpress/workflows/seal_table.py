"""Add any CSV, JSON or Parquet to a study's bag, as a table with a name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from ledgerpress.analysis.definitions import RESERVED, definitions, own_sql
from ledgerpress.errors import InputError
from ledgerpress.evidence.bag import PAYLOAD_DIR, Bag, open_bag
from ledgerpress.evidence.lock import study_lock
from ledgerpress.evidence.source_list import TABLE_FORMAT, AsTable, SealedSource
from ledgerpress.evidence.staging import copy_whole, replace_bag, staging_folder
from ledgerpress.files import sha256_file, shown
from ledgerpress.formatting import counted
from ledgerpress.readers.source import Source
from ledgerpress.readers.table import Table, read_table
from ledgerpress.study import CONFIG_FILE, OWN_TABLES_DIR, SEALED_DIR, TABLE_NAME, Study, load_study
from ledgerpress.workflows.bag_change import (
    FOLDER_DIGITS,
    Sealed,
    hash_of_seal,
    payload_of,
    refuse_if_tampered,
)
from ledgerpress.workflows.intake import portable_names

_KINDS = {"BIGINT": "whole", "VARCHAR": "text", "BOOLEAN": "true/false", "DATE": "date", "TIMESTAMP": "time"}


def seal_table(
    folder: Path,
    path: Path,
    name: str,
    about: str | None = None,
    simulated: bool = False,
    text: Sequence[str] = (),
) -> Sealed:
    """The file is sealed byte for byte, and only if all of it can be read. Raises InputError."""
    study = load_study(folder)
    about = " ".join((about or "").split()) or None
    if about and not about.isprintable():
        raise InputError("--about needs printable characters", "Reword it, or leave it out")
    said = AsTable(name=name, about=about, simulated=simulated, text=tuple(sorted(set(text))))
    _check_name(study, name)
    if not path.is_file():
        cause = "a table is one file, and this is not one" if path.exists() else "there is no such file"
        raise InputError(cause, "Name a CSV, JSON or Parquet file", path)
    with study_lock(study), staging_folder(study) as staging:
        bag = open_bag(study)
        refuse_if_tampered(bag)
        [file_name] = portable_names(Source(TABLE_FORMAT, (path,)))
        copy_whole(path, copy := staging / "table" / file_name)
        try:
            table = read_table(copy, said.text)
        except InputError as error:
            raise InputError(error.cause, f"Nothing was sealed. {error.fix}", path, error.line) from None
        digest = sha256_file(copy)
        entry = SealedSource(source=digest[:FOLDER_DIGITS], format=TABLE_FORMAT, table=said)
        in_bag = f"{PAYLOAD_DIR}/{entry.source}/"
        if _is_sealed(bag, entry, said, path):
            held = [f"{SEALED_DIR}/{each}" for each in bag.manifest if each.startswith(in_bag)]
            return Sealed(bag.seal_hash, unchanged=held, read_as=_described(name, table))
        payload = payload_of(study, bag) | {in_bag + file_name: (copy, digest)}
        replace_bag(
            study, payload, structs.replace(bag.source_list, sources=(*bag.source_list.sources, entry))
        )
    return Sealed(
        hash_of_seal(payload),
        [f"{SEALED_DIR}/{in_bag}{file_name}"],
        notices=[f"{shown(path)}{f':{line}' if line else ''}: {message}" for line, message in table.remarks],
        read_as=_described(name, table),
    )


def _check_name(study: Study, name: str) -> None:
    if not re.fullmatch(TABLE_NAME, name):
        fix = "Use lower-case letters, digits and underscores, starting with a letter and not with `log_`"
        raise InputError(f"{name!r} cannot name a table", fix)
    takers = {
        "a built-in table": (*definitions(study.config.topics).sql, *RESERVED),
        f"a query in {OWN_TABLES_DIR}/": own_sql(study),
        f"external evidence in {CONFIG_FILE}": [external.table for external in study.config.external],
    }
    for taker, names in takers.items():
        if name in names:
            raise InputError(f"`{name}` is already the name of {taker}", "Give --table another")


def _is_sealed(bag: Bag, entry: SealedSource, said: AsTable, path: Path) -> bool:
    """Raises InputError if the file or the name is in the bag in any other way."""
    for held in bag.source_list.sources:
        withdraw = f"`ledgerpress seal --withdraw {SEALED_DIR}/{PAYLOAD_DIR}/{held.source} --reason TEXT`"
        if held.source == entry.source:
            if held.table and said in (held.table, AsTable(name=held.table.name)):
                return True
            how = f"the table {held.table.name}" if held.table else f"runs, in the format {held.format}"
            how += ", with other options" * bool(held.table and held.table.name == said.name)
            raise InputError(f"this is already sealed, as {how}", f"Use it as it is, or run {withdraw}", path)
        if held.table and held.table.name == said.name:
            cause = f"another file is sealed as the table {said.name}, and nothing sealed is replaced"
            raise InputError(cause, f"Give --table another name, or first run {withdraw}", path)
    return False


def _described(name: str, table: Table) -> str:
    columns = (f"{each} ({_KINDS.get(column.type, 'number')})" for each, column in table.columns.items())
    return f"table {name}: {counted(len(table.places), 'row')} of {', '.join(columns)}"
