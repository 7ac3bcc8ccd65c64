"""Sources are related if they share a run or an event, since its owner then depends on them all."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Set

from ledgerpress.warehouse.database import Warehouse
from ledgerpress.warehouse.statements import statement

Family = frozenset[int]


def all_families(warehouse: Warehouse) -> list[Family]:
    """A recording is also related to the log that it was joined to."""
    links = f"{warehouse.links(warehouse.numbered)} UNION ALL SELECT source, hash(run) FROM _raw_runs"
    return joined([[source] for source in warehouse.numbered], sharing(warehouse, links))


def with_relatives(families: Iterable[Family], sources: Set[int]) -> set[int]:
    return set[int]().union(*(family for family in families if not family.isdisjoint(sources)))


def sharing(warehouse: Warehouse, links: str) -> list[list[int]]:
    query = statement("index/sharing", links=links)
    rows = warehouse.with_memory(lambda: warehouse.connection.execute(query).fetchall())
    return [sources for (sources,) in rows]


def joined(*groups: Iterable[Collection[int]]) -> list[Family]:
    """The groups, with any that have a source in common made one."""
    family_of: dict[int, Family] = {}
    for group in (group for some in groups for group in some):
        family = frozenset(group).union(*{family_of[source] for source in group if source in family_of})
        family_of.update(dict.fromkeys(family, family))
    return list(set(family_of.values()))
