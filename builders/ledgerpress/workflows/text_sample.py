"""Measure reading again from the text of the sessions that compacted, or of a sample if they are large."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

import msgspec

from ledgerpress.analysis.tables import Tables, open_tables
from ledgerpress.errors import InputError
from ledgerpress.fingerprint import fingerprint
from ledgerpress.press.report.reading_again import Costs, costs
from ledgerpress.remembered import Recollection
from ledgerpress.warehouse.database import NamedSource, Reading
from ledgerpress.workflows.loose import Logs, is_large, sizes_bytes

# Under a second's work, and a handful of sessions.
_SAMPLE_BYTES = 6 * 2**20

_Family = frozenset[NamedSource]


def costs_of_reading_again(
    logs: Logs, tables: Tables, by_client: Sequence[Sequence[str]], may_sample: bool
) -> Costs:
    """`tables` are the logs' own, without text. A family's costs are remembered until it changes."""
    try:
        return _measured(logs, tables, by_client, may_sample)
    except (FileNotFoundError, InputError):
        # A log was just deleted, or its text cannot be read. The bill stands, and the advice has no measure.
        return {}


def _measured(logs: Logs, tables: Tables, by_client: Sequence[Sequence[str]], may_sample: bool) -> Costs:
    family_of = tables.families_of([run for runs in by_client for run in runs])
    chosen = {family for runs in by_client for family in _affordable(runs, family_of, may_sample)}
    runs_in = defaultdict(list)
    for run in sorted(family_of):
        runs_in[family_of[run]].append(run)
    decoder, settings = msgspec.json.Decoder(Costs), logs.inputs.settings
    known = {
        family: Recollection(("read again", settings, runs_in[family], *_files(family)), decoder)
        for family in chosen
    }
    found = {run: cost for each in known.values() if each.value for run, cost in each.value.items()}
    if unread := [family for family in chosen if not known[family].value]:
        entries = [entry for entry in logs.inputs.entries if any(entry in family for family in unread)]
        with open_tables(replace(logs.inputs, entries=entries), Reading(eager=True)) as with_text:
            read = costs(with_text, [run for family in unread for run in runs_in[family]])
        for family in unread:
            found |= known[family].keep({run: read[run] for run in runs_in[family]})
    return found


def _affordable(runs: Sequence[str], family_of: Mapping[str, _Family], may_sample: bool) -> list[_Family]:
    # An order that says nothing of the sessions, and that new ones seldom disturb.
    families = list(dict.fromkeys(family_of[run] for run in sorted(runs, key=fingerprint)))
    if not is_large(entry for family in families for entry in family):
        return families
    sample, sample_bytes = [], 0
    for family in families if may_sample else ():
        if not is_large(family):
            sample.append(family)
            if (sample_bytes := sample_bytes + sum(sizes_bytes(family))) >= _SAMPLE_BYTES:
                break
    return sample


def _files(family: _Family) -> list[object]:
    entries = sorted(family, key=attrgetter("names"))
    return [part for each in entries for part in (each.names, *each.source.files, *each.source.consults)]
