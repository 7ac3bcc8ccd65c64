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
from ledgerpress.topics.memory.refetches import may_show_refetches

_OWNER = ("grade", "client")
_ACTION = (*_OWNER, "action")
_OPTION = (*_OWNER, "scenario")

Names = tuple[str, ...]


class Advice:
    """For the `runs` in `part`. What reading again costs is taken from the `whole` of each, on any day."""

    def __init__(self, whole: Tables, part: Part, runs: Sequence[str], is_dated: bool) -> None:
        self._whole = whole
        self._part = part
        self._runs = {"runs": list(runs)}
        self._is_dated = is_dated

    @cached_property
    def actions(self) -> list[Row]:
        if not self.not_advised:
            return self._replayed
        defined, passed_over = definitions().sql, {"passed_over": [*map(list, self._passed_over)]}
        without = Template(sql("without_options"))
        savings, moments = (
            self._part.rows(without.substitute(savings=defined["savings"], query=query), passed_over)
            for query in ("FROM savings", defined["action_moments"])
        )
        return self._joined(savings, moments)

    @cached_property
    def not_advised(self) -> list[Row]:
        return [row for row in self._replayed if _named(row, _OPTION) in self._passed_over]

    @property
    def wants_text(self) -> bool:
        """Whether reading the logs' text could change the advice."""
        rivals = chain.from_iterable(self._thresholds.values())
        owners = {_named(row, _OWNER) for row in rivals if row["count"] or row["goes_both_ways"]}
        compacting = self._whole.rows(sql("compacting"), self._runs) if owners else []
        return any(_named(row, _OWNER) in owners for row in compacting)

    def cautions(self, action: Row) -> list[str]:
        if measured := self._measured(action):
            said = self._passed_over.get(_named(action, _OPTION))
        else:
            rivals = self._thresholds.get(_named(action, _ACTION), [])
            said = reading_again.tipping_point(action, rivals, is_unread=not self._whole.has_text)
        return cautions(action, measured, [said] if said else [])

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
    def _read_again(self) -> dict[Names, Row]:
        if not (self._thresholds and may_show_refetches(self._whole)):
            return {}
        added = _grouped(self._part.rows(sql("compactions_added")), _OWNER)
        return {
            owner: reading_again.measure(by_run, added.get(owner, ())) | {"on_any_day": self._is_dated}
            for owner, by_run in _grouped(self._whole.rows(sql("read_again"), self._runs), _OWNER).items()
        }


def _grouped(rows: Iterable[Row], columns: Names) -> dict[Names, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[_named(row, columns)].append(row)
    return dict(groups)


def _named(row: Row, columns: Names) -> Names:
    return tuple(row[column] for column in columns)
