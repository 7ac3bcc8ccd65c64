"""Which changes a report advises: the replay's, weighed against what reading again has cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from string import Template

from ledgerpress.analysis.definitions import definitions
from ledgerpress.analysis.tables import Tables
from ledgerpress.press.report.scope import Part, Row, sql
from ledgerpress.press.report.wording import adds_compactions, cautions, usd_read_again

_ACTION = ("grade", "client", "action")
_OPTION = ("grade", "client", "scenario")

Names = tuple[str, ...]


class Advice:
    """For the `runs` in `part`. What reading again costs is taken from the `whole` of each, on any day."""

    def __init__(self, whole: Tables, part: Part, runs: Sequence[str]) -> None:
        self._whole = whole
        self._part = part
        self._runs = {"runs": list(runs)}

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
        return any(map(self._is_unmeasured, self._replayed))

    def cautions(self, action: Row) -> list[str]:
        return cautions(action, self._read_again.get(_owner(action)), self._is_unmeasured(action))

    def _is_unmeasured(self, action: Row) -> bool:
        return adds_compactions(action) and not self._whole.has_text and _owner(action) in self._compacting

    @cached_property
    def _compacting(self) -> set[Names]:
        return set(map(_owner, self._whole.rows(sql("compacting"), self._runs)))

    @cached_property
    def _replayed(self) -> list[Row]:
        moments = self._part.rows("FROM action_moments")
        return self._joined(self._part.rows("FROM savings"), moments)

    def _joined(self, savings: list[Row], moments: list[Row]) -> list[Row]:
        by_action = defaultdict(list)
        for row in moments:
            by_action[tuple(row.pop(key) for key in _ACTION)].append(row)
        return [
            row | {"usd_after_reading": self._usd_left(row), "moments": by_action[_named(row, _ACTION)]}
            for row in savings
        ]

    @cached_property
    def _passed_over(self) -> set[Names]:
        """The thresholds of which reading again leaves nothing, or less than of another."""
        options = self._part.rows(sql("thresholds")) if self._read_again else []
        left_usd: dict[Names, dict[Names, Decimal]] = defaultdict(dict)
        for row in options:
            left = self._usd_left(row)
            left_usd[_named(row, _ACTION)][_named(row, _OPTION)] = row["usd_saving"] if left is None else left
        return {
            option
            for rivals in left_usd.values()
            for option, left in rivals.items()
            if left <= 0 or left < max(rivals.values())
        }

    def _usd_left(self, action: Row) -> Decimal | None:
        added_usd = usd_read_again(action, self._read_again.get(_owner(action)))
        return None if added_usd is None else action["usd_saving"] - added_usd

    @cached_property
    def _read_again(self) -> dict[Names, Row]:
        if not (self._whole.has_text and self._whole.rows("FROM _refetches")):
            return {}
        return {_owner(row): row for row in self._whole.rows(sql("read_again"), self._runs)}


def _named(row: Row, columns: Names) -> Names:
    return tuple(row[column] for column in columns)


def _owner(row: Row) -> Names:
    return row["grade"], row["client"]
