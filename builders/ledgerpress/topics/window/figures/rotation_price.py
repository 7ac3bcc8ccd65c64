"""What each rotation cost, summary and rebuilt cache together, beside what it took out of the window."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain

import altair as alt
import polars as pl

from ledgerpress.charts.amounts import aligned, finest, in_parts, priced
from ledgerpress.charts.figure import Canvas, Card, Fact, Figure, Panel, Row, Tab
from ledgerpress.charts.marks import Label, aside, box, boxes, layered, lettering, position, strokes
from ledgerpress.charts.palette import GRID, SILVER, SLATE, Swatch
from ledgerpress.charts.theme import SMALL
from ledgerpress.charts.view import Terms, View
from ledgerpress.charts.words import wrap
from ledgerpress.formatting import NOT_AVAILABLE, counted, number, percent, usd, usd_places
from ledgerpress.topics.cache.causes import request_id, summary_id
from ledgerpress.topics.cost.bills import exact_usd, total

NEEDS = "per-request logs with a compaction or another rotation, and a known cost"

_MOST_RUNS = 4
_ROWS_IN_PRINT = 14
_ROWS_ON_SCREEN = 12
_BAR_PX = 9
_LINE_PX = 14
_SUMMARY = SLATE.called("writing the summary", "square")
_DROPPED = SILVER.called("tokens dropped", "square")
_REBUILD = "rebuilding the cache"


def chart(view: View) -> Figure | None:
    costs = view.table("rotation_costs")
    known = costs.join(view.table("runs").drop_nulls("usd"), on="run", how="semi")
    if not (choice := view.choose(known["run"].unique(), _MOST_RUNS, on_screen=24)):
        return None
    costs = costs.filter(choice.filter)
    most = _ROWS_ON_SCREEN if view.on_screen else min(_ROWS_ON_SCREEN, _ROWS_IN_PRINT // len(choice.runs))
    panels, table, noun = [], [], view.terms.rotation
    for run in choice.runs:
        rows = costs.filter(run=run["run"]).to_dicts()
        shown = sorted(sorted(rows, key=_known_price, reverse=True)[:most], key=lambda row: row["rotation"])
        named = f" in {run['label']}" * (len(choice.runs) > 1 and not view.on_screen)
        rebuild = view.swatch(run).called(_REBUILD + named, "square")
        facts = _facts(run, rows, shown, view.terms.rotation_in(run))
        places = usd_places(row[part] for row in shown for part in ("usd_summary", "usd_rebuild"))
        # In whole cents, the parts of a small price would seldom seem to add up.
        places = max(places, finest(chain(*facts)), 2 + (max(map(_known_price, shown)) < 1))
        facts = [Fact(*aligned(fact, places)) for fact in facts]
        drawing = _Drawing(shown, costs.filter(grade=run["grade"]), rebuild, places, view.terms)
        key, tab = [_SUMMARY, rebuild, _DROPPED], Tab(run["run"], run["label"])
        panels.append(Panel([run], drawing.chart, title=run["label"], facts=facts, key=key, tab=tab))
        whose = view.terms.naming(run["label"], run["grade"])
        table += [whose | {noun.capitalize(): number(row["rotation"])} | _fields(row) for row in shown]
    notes = [
        "What the smaller window saves afterwards is not set against the price.",
        "Each amount is rounded by itself.",
        "A loss of cache too small to count as a break is priced at nothing."
        * (0 in costs["tokens_rebuilt"]),
        "≥ marks a price of which a part is not in the evidence." * costs["usd"].has_nulls(),
        "Strings are paths, identifiers and numbers." * bool(costs["strings_lost"].count()),
        choice.note,
    ]
    return Figure(f"What each {noun} cost, and what it dropped", panels, costs, notes, table)


def _known_price(row: Row) -> Decimal:
    return Decimal((row["usd_summary"] or 0) + (row["usd_rebuild"] or 0))


def _price(rows: Sequence[Row], places: int | None = None) -> str:
    floor = "≥ " * any(row["usd"] is None for row in rows)
    return priced(floor + "{}", sum(map(_known_price, rows)), places=places)


def _facts(run: Row, rows: Sequence[Row], shown: Sequence[Row], noun: str) -> list[Fact]:
    some = len(shown) < len(rows)
    summaries, rebuilds = (total(row[part] for row in rows) for part in ("usd_summary", "usd_rebuild"))
    price = total(row["usd"] for row in rows)
    dropped = [row["tokens_dropped"] for row in rows if row["tokens_dropped"] is not None]
    count = counted(len(rows), noun) + f", the dearest {len(shown)} drawn" * some
    return [
        Fact(f"{noun.capitalize()}s", number(len(rows)), f"the dearest {len(shown)} are drawn" * some, count),
        Fact(
            "Their price",
            _price(rows),
            in_parts("summaries: {}\nrebuilt cache: {}", summaries, rebuilds),
            f"{_price(rows)} in all",
        ),
        Fact("Share of the bill", percent(price / run["usd"] if price is not None and run["usd"] else None)),
        Fact("Tokens dropped", number(sum(dropped) if dropped else None), "net of what took their place"),
    ]


def _fields(row: Row) -> dict[str, str]:
    strings = row["strings_lost"]
    return {
        "Next request": number(row["request"]),
        "Price": exact_usd(row["usd"]),
        "Summary": exact_usd(row["usd_summary"]),
        "Its prompt from cache": percent(row["summary_cache_share"]) if row["summary_calls"] else "",
        "Rebuilt cache": exact_usd(row["usd_rebuild"]),
        "Prompt before": number(row["prompt_before"]),
        "Prompt after": number(row["prompt_after"]),
        "Strings lost": "" if strings is None else f"{strings:,} of {row['strings']:,}",
        "Facts later asked for": "" if row["facts_lost"] is None else number(row["facts_lost"]),
    }


def _loss(row: Row) -> str:
    tokens = row["tokens_dropped"]
    if tokens is None:
        said = [f"tokens {NOT_AVAILABLE}"]
    else:
        said = [f"{tokens:,} of {row['prompt_before']:,} tokens" if tokens > 0 else "no fewer tokens"]
    if row["strings_lost"]:
        said.append(f"{row['strings_lost']:,} of {counted(row['strings'], 'string')}")
    if row["facts_lost"]:
        said.append(f"{counted(row['facts_lost'], 'fact')} later asked for")
    return ", ".join(said + ["all recoverable"] * bool(row["recoverable"]))


@dataclass(frozen=True)
class _Drawing:
    """The runs `of_grade` share both scales."""

    rows: Sequence[Row]
    of_grade: pl.DataFrame
    rebuild: Swatch
    places: int
    terms: Terms

    def chart(self, canvas: Canvas) -> alt.LayerChart:
        right = canvas.width - 1
        left = 0 if canvas.narrow else 112
        middle = left + (right - left) * (0.46 if canvas.narrow else 0.42)
        prices = [*map(_known_price, self.of_grade.to_dicts())]
        places = self.places
        amounts = [Label(_price([row], places), 0, 0, bold=True) for row in self.rows]
        per_usd = (middle - left - max(amount.width for amount in amounts) - 18) / float(max(prices) or 1)
        per_token = (right - middle - 2) / max([1, *self.of_grade["tokens_dropped"].drop_nulls()])
        labels = [aside("What it cost", left, 7), aside("What it dropped", middle, 7)]
        bars, rules = [], []
        y = 16.0
        for row, amount in zip(self.rows, amounts, strict=True):
            rules.append(box(1, right, y, y, GRID))
            name = Label(self.terms.a_rotation(row["kind"], row["rotation"]), 0, y + 11, bold=True)
            when = "at the end" if row["request"] is None else f"before request {row['request']:,}"
            place = (name.width + 8, y + 11.5) if canvas.narrow else (0, y + 25)
            y += 11 + 17 * canvas.narrow
            band = (y - _BAR_PX / 2, y + _BAR_PX / 2)
            card = Card(name.text, _fields(row))
            end = left + 0.5
            for part, swatch, named in (
                ("usd_summary", _SUMMARY, summary_id),
                ("usd_rebuild", self.rebuild, request_id),
            ):
                if row[part] and row[part] > 0:
                    start, end = end, end + max(1, float(row[part]) * per_usd)
                    about = {"part": part, "usd": row[part], "card_id": named(row["run"], row["request"])}
                    bars.append(box(start, end, *band, swatch) | about | {"card": card})
            dropped = max(1, (row["tokens_dropped"] or 0) * per_token)
            bars.append(box(middle, middle + dropped, *band, _DROPPED) | {"card": card})
            labels += [name, aside(when, *place), Label(amount.text, end + 5, y, bold=True)]
            if row["usd_summary"] is None:
                labels.append(aside("summary not metered", left, y + _LINE_PX))
            elif not canvas.narrow:
                parts = f"{usd(row['usd_summary'], places)} summary + {usd(row['usd_rebuild'], places)} cache"
                labels.append(aside(parts, left, y + _LINE_PX))
            for text in wrap(_loss(row), right - middle, SMALL):
                y += _LINE_PX
                labels.append(aside(text, middle, y))
            y += 10
        pixels = position()
        return layered([strokes(rules, pixels), boxes(bars, pixels), lettering(labels)], canvas.width, y)
