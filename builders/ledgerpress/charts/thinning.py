"""Fewer points for a long line, with its shape intact."""

from __future__ import annotations

import polars as pl

MOST_SHARES = 600
POOLED = "On a long run, the line is the share of each stretch of requests taken together."


def thin(line: pl.DataFrame, y: str, limit: int = 600) -> pl.DataFrame:
    """At most `limit` of the rows, in order: both ends, and the highest and lowest of each stretch.

    Every row kept is a real one, so the peak of any stretch is drawn at its exact value.
    """
    if line.height <= limit:
        return line
    stretches = max(1, (limit - 2) // 2)
    row = pl.int_range(pl.len())
    numbered = line.select(y, _row=row, _stretch=row * stretches // line.height)
    extremes = numbered.group_by("_stretch").agg(
        high=pl.col("_row").get(pl.col(y).arg_max()), low=pl.col("_row").get(pl.col(y).arg_min())
    )
    kept = {0, line.height - 1, *extremes["high"].drop_nulls(), *extremes["low"].drop_nulls()}
    return line[sorted(kept)]


def cache_shares(window: pl.DataFrame) -> pl.DataFrame:
    """`request` and `cache_share`, for each request or else for each stretch, at its last request.

    Extremes would not do here: with a break in every stretch, a warm cache would look half empty.
    """
    if window.height <= MOST_SHARES:
        return window.select("request", "cache_share")
    known = pl.col("cache_share").is_not_null()
    read, prompt = (pl.col(name).filter(known).sum() for name in ("cache_read", "prompt"))
    stretch = (pl.int_range(pl.len()) * MOST_SHARES // window.height).alias("stretch")
    stretches = window.group_by(stretch, maintain_order=True)
    share = pl.when(prompt > 0).then(read / prompt)
    return stretches.agg(pl.last("request"), cache_share=share).drop("stretch")
