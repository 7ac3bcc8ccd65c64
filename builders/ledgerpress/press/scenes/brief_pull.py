"""The pull of the briefs: which answers a brief held ready, and which wrong ones it supplied."""

from __future__ import annotations

import polars as pl

from ledgerpress.formatting import number
from ledgerpress.press.scenes import geometry, wording
from ledgerpress.press.scenes.geometry import SIDE
from ledgerpress.press.scenes.kind import Cast, Deck, Drawing, Frames, Row, SceneKind, Table, runs_in

_MOST_QUESTIONS = 80
_FIELDS = ("Outcome", "Files together in", "Wrong answer found in", "Material arrived")
_CSV_COLUMNS = (
    "run",
    "grade",
    "channel",
    "question",
    "ordinal",
    "outcome",
    "link",
    "kind",
    "brief",
    "request",
)


def _drawable(frames: Frames) -> set[str]:
    return runs_in(frames, "brief_pull") & runs_in(frames, "exam_answers", "seated", "outcome")


def _draw(cast: Cast) -> Drawing:
    panels: list[Row] = []
    for runs in cast.by_grade().values():
        for run in runs:
            scores = {row["channel"]: row for row in cast.of("exam_scores", run).to_dicts()}
            for totals in cast.of("brief_pull", run).to_dicts():
                channel = totals["channel"]
                answers, links = (
                    cast.of(table, run)
                    .filter(pl.col("channel") == channel)
                    .sort("ordinal", maintain_order=True)
                    for table in ("exam_answers", "brief_links")
                )
                if answers["seated"].null_count() < answers.height:
                    label = run["label"] + (f" ({channel})" if len(scores) > 1 else "")
                    panel = {"run": run | {"label": label}, "totals": totals, "score": scores[channel]}
                    panels.append(
                        panel | _panel(run, answers.drop_nulls("outcome").to_dicts(), links.to_dicts())
                    )
    table = Table(
        ("Run", "Grade", "Question", *_FIELDS, "Recovery"),
        [
            (panel["run"]["label"], panel["run"]["grade"], *card, wording.recovery(panel["score"]))
            for panel in panels
            for card in panel["deck"].cards
        ],
        words=("Run", "Grade", "Question", *_FIELDS, "Recovery"),
    )
    view = {
        "panels": panels,
        "first": max(range(len(panels)), key=lambda at: panels[at]["totals"]["pulled"] or 0),
    }
    cut = any(panel["cut"] for panel in panels)
    notes = ["A shared brief suggests where an answer came from, and does not prove it."]
    notes += [f"The first {_MOST_QUESTIONS} questions are drawn; the counts cover all."] * cut
    return Drawing(view, table, cast.of_all("brief_links").select(_CSV_COLUMNS), notes)


def _panel(run: Row, answers: list[Row], links: list[Row]) -> Row:
    x = geometry.request_axis(max([run["requests"] or 1, *(link["request"] or 1 for link in links)]))
    shown = answers[:_MOST_QUESTIONS]
    threads, cards = [], []
    for index, answer in enumerate(shown):
        own = {link["link"]: link for link in links if link["question"] == answer["question"]}
        foot = round((index + 0.5) / len(shown) * SIDE)
        for kind, link in own.items():
            if link["request"] is not None:
                head = x.right(_middle(link))
                path = f"M{foot},{SIDE}C{foot},450 {head},550 {head},0"
                threads.append(
                    {"kind": kind, "column": index, "head": head, "path": path, "story": _story(link)}
                )
        cards.append(
            (
                f"Question {answer['ordinal']}",
                answer["outcome"],
                _brief(own.get("seated")) or ("no brief" if answer["seated"] is False else "not available"),
                _brief(own.get("pulled")),
                "" if answer["truth_request"] is None else f"request {number(answer['truth_request'])}",
            )
        )
    cut = len(answers) > len(shown)
    return {"x": x, "answers": shown, "threads": threads, "deck": Deck(_FIELDS, cards), "cut": cut}


def _middle(link: Row) -> float:
    """Many briefs can be written at one request, so each is placed over the material that it covers."""
    ends = [link["covers_first_request"], link["covers_last_request"]]
    return float(link["request"] if None in ends else sum(ends) / 2)


def _brief(link: Row | None) -> str:
    if link is None:
        return ""
    first, last = link["covers_first_request"], link["covers_last_request"]
    span = f"request {number(first)}" if first == last else f"requests {number(first)} to {number(last)}"
    return f"{link['kind']} {number(link['brief'])}" + (
        "" if None in (first, last) else f", which covers {span}"
    )


def _story(link: Row) -> str:
    return (
        f"Question {link['ordinal']} was answered with a pair from {_brief(link)}. "
        "The file asked about is not in it."
    )


SCENE = SceneKind(
    name="brief_pull",
    title="The pull of the briefs",
    needs="the text of briefs or summaries, and answered questions that name their `subject`",
    drawable=_drawable,
    draw=_draw,
    most_runs=12,
)
