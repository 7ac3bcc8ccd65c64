"""Which changes a report advises: the replay's, weighed against what reading again has cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from string import Template

from ledgerpress.analysis.definitions import definitions
from ledgerpress.analysis.tables import Tables
from ledgerpress.press.report import reading_again
from ledgerpress.press.report.scope import Part, Row, sql
from ledgerpress.press.report.wording import cautions

_OWNER = ("grade", "client")
_ACTION = (*_OWNER, "action")
_OPTION = (*_OWNER, "scenario")

Names = tuple[str, ...]


class Advice:
    """For the `runs` in `part`. What reading again costs is taken from the `whole` of each, on any day.

    If that has no text, `read_text` is asked.
    """

    def __init__(
        self,
        whole: Tables,
        part: Part,
        runs: Sequence[str],
        is_dated: bool,
        read_text: reading_again.ReadText = lambda _: {},
    ) -> None:
        self._whole = whole
        self._part = part
        self._runs = {"runs": list(runs)}
        self._is_dated = is_dated
        self._read_text = read_text

    @cached_property
    def actions(self) -> list[Row]:
        if not self.not_advised:
            return self._replayed
        savings = self._rows_if("savings", "without_options", passed_over=[*map(list, self._passed_over)])
        chosen = [list(_named(row, (*_ACTION, "scenario"))) for row in savings]
        return self._joined(savings, self._rows_if("action_moments", "with_savings", savings=chosen))

    def _rows_if(self, table: str, supposing: str, **given: list[list[str]]) -> list[Row]:
        return self._part.rows(Template(sql(supposing)).substitute(query=definitions().sql[table]), given)

    @cached_property
    def not_advised(self) -> list[Row]:
        return [row for row in self._replayed if _named(row, _OPTION) in self._passed_over]

    def cautions(self, action: Row, later: int = 0) -> list[str]:
        if measured := self._measured(action):
            said = self._passed_over.get(_named(action, _OPTION))
        else:
            rivals = self._thresholds.get(_named(action, _ACTION), [])
            said = reading_again.tipping_point(action, rivals, bool(self._unread(_named(action, _OWNER))))
        return cautions(action, measured, [said] if said else [], later)

    @cached_property
    def _replayed(self) -> list[Row]:
        moments = self._part.rows("FROM action_moments")
        return self._joined(self._part.rows("FROM savings"), moments)

    def _joined(self, savings: list[Row], moments: list[Row]) -> list[Row]:
        by_action = defaultdict(list)
        for row in moments:
            by_action[tuple(row.pop(key) for key in _ACTION)].append(row)
        for row in savings:
            row["usd_after_reading"] = reading_again.usd_left(row, self._measured(row))
            row["moments"] = by_action[_named(row, _ACTION)]
        return savings

    @cached_property
    def _thresholds(self) -> dict[Names, list[Row]]:
        """Those of one action are rivals."""
        return _grouped(self._part.rows(sql("thresholds")), _ACTION)

    @cached_property
    def _passed_over(self) -> dict[Names, str]:
        return {
            _named(row, _OPTION): why
            for rivals in self._thresholds.values()
            for row, why in reading_again.passed_over(rivals, self._measured(rivals[0]))
        }

    def _measured(self, action: Row) -> Row | None:
        return self._read_again.get(_named(action, _OWNER))

    @cached_property
    def _compacting(self) -> dict[Names, list[str]]:
        """The runs that compacted, of each client whose compactions a threshold would change."""
        rivals = chain.from_iterable(self._thresholds.values())
        owners = {_named(row, _OWNER) for row in rivals if row["count"] or row["goes_both_ways"]}
        found = _grouped(self._whole.rows(sql("compacting"), self._runs) if owners else [], _OWNER)
        return {owner: [row["run"] for row in rows] for owner, rows in found.items() if owner in owners}

    @cached_property
    def _costs(self) -> reading_again.Costs:
        if self._whole.has_text:
            return reading_again.costs(self._whole, [*chain.from_iterable(self._compacting.values())])
        return self._read_text([*self._compacting.values()]) if self._compacting else {}

    def _unread(self, owner: Names) -> list[str]:
        return [run for run in self._compacting.get(owner, ()) if run not in self._costs]

    @cached_property
    def _read_again(self) -> dict[Names, Row]:
        if not any(self._costs.values()):
            return {}
        added = _grouped(self._part.rows(sql("compactions_added")), _OWNER)
        measures = {}
        for owner, runs in self._compacting.items():
            if by_run := {run: cost for run in runs if (cost := self._costs.get(run))}:
                unread = self._unread(owner)
                sample = (len(runs) - len(unread), len(runs)) if unread else None
                measures[owner] = reading_again.measure(by_run, added.get(owner, ()))
                measures[owner] |= {"on_any_day": self._is_dated, "sample": sample}
        return measures


def _grouped(rows: Iterable[Row], columns: Names) -> dict[Names, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[_named(row, columns)].append(row)
    return dict(groups)


def _named(row: Row, columns: Names) -> Names:
    return tuple(row[column] for column in columns)
