"""Replay pi-fold's state along a branch: which folds are in force, and what each one hides."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ledgerpress.readers.pi.entries import load
from ledgerpress.readers.pi.fold_entries import Fold, FoldState


@dataclass(frozen=True)
class Brief:
    text: str
    author: str | None


@dataclass
class Folds:
    """`records` may be shared between branches, since a fold's id fixes its parts."""

    records: dict[str, Fold]
    in_force: dict[str, None] = field(default_factory=dict)
    rewritten: dict[str, object] = field(default_factory=dict)
    expanded: frozenset[str] = frozenset()
    protected: frozenset[str] = frozenset()

    def apply(self, state: FoldState) -> bool:
        """Returns whether anything changed, which for most states is nothing."""
        before = (self.in_force, self.rewritten, self.expanded, self.protected)
        restated = state.kind == "checkpoint"
        kept = [] if restated else [name for name in self.in_force if name not in state.remove_fold_ids]
        self.in_force = dict.fromkeys(kept + [ref.id for ref in state.fold_refs + state.add_fold_refs])
        earlier = {} if restated or state.briefs is not None else self.rewritten
        added = (state.briefs or {}) | (state.add_briefs or {})
        self.rewritten = {
            name: brief for name, brief in earlier.items() if name not in state.remove_brief_ids
        }
        self.rewritten |= {name: load(brief) for name, brief in added.items()}
        self.expanded = frozenset(state.expanded)
        self.protected = frozenset(
            item if isinstance(item, str) else str(item.get("entryId") or item.get("id"))
            for item in state.protected
        )
        return before != (self.in_force, self.rewritten, self.expanded, self.protected)

    def folds(self) -> list[Fold]:
        return [self.records[name] for name in self.in_force if name in self.records]

    def brief(self, fold: Fold) -> Brief:
        rewritten = self.rewritten.get(fold.id)
        if isinstance(rewritten, str):
            return Brief(rewritten, "supplied")
        if isinstance(rewritten, dict):
            text, provenance = rewritten.get("brief"), rewritten.get("provenance")
        else:
            text, provenance = load(fold.brief), load(fold.provenance)
        author = provenance.get("kind") if isinstance(provenance, dict) else provenance
        return Brief(text if isinstance(text, str) else "", author if isinstance(author, str) else None)

    def entries(self, fold: Fold) -> set[str]:
        """The ids of the entries inside a fold, at any depth."""
        return {part.ref.entry_id for inner in self._descendants(fold) for part in inner.parts if part.ref}

    def view(self) -> tuple[set[str], set[str]]:
        """The ids of the folds that are shown as briefs, and of the entries that they hide."""
        folds = self.folds()
        # Nesting comes from the parts, because records leave `parentId` null.
        seen = {part.fold_id for fold in folds for part in fold.parts}
        pending = [fold for fold in folds if fold.id not in seen]
        seen = {fold.id for fold in pending}
        shown: set[str] = set()
        hidden: set[str] = set()
        while pending:
            fold = pending.pop()
            entries = self.entries(fold)
            if fold.id in self.expanded or fold.id in self.protected or entries & self.protected:
                pending += self._children(fold, seen)
            else:
                shown.add(fold.id)
                hidden |= entries
        return shown, hidden

    def _descendants(self, fold: Fold) -> Iterator[Fold]:
        pending: list[Fold] = [fold]
        seen: set[str | None] = {fold.id}
        while pending:
            yield (current := pending.pop())
            pending += self._children(current, seen)

    def _children(self, fold: Fold, seen: set[str | None]) -> Iterator[Fold]:
        for part in fold.parts:
            if part.fold_id in self.records and part.fold_id not in seen:
                seen.add(part.fold_id)
                yield self.records[part.fold_id]
