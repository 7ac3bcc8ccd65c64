-- Each cache break and what it cost. A run that never reads from a cache has none to break.
WITH broken AS MATERIALIZED (
    SELECT run, context, position, key, previous_position, tokens_missed(turn) AS tokens_lost
    FROM _turns AS turn
    SEMI JOIN (FROM _call_counts WHERE reads_cache) USING (run)
    WHERE tokens_lost IS NOT NULL
),

rated AS MATERIALIZED (
    SELECT broken.*, model, uncached_rate, read_rate, card_read_rate, round(recorded_output / output, 12) AS output_rate
    FROM broken
    -- Narrowed first, or DuckDB prices every request before it drops most of them.
    JOIN (FROM _priced WHERE cache_read < prompt - cache_slack(prompt)) USING (run, key)
),

-- A request that read nothing records no read rate. Others that paid the same for output show what it was.
recorded_rates AS (
    SELECT
        calls.run, calls.model, round(usd_output / output, 12) AS output_rate,
        min(round(usd_cache_read / cache_read, 12)) AS read_rate
    FROM _calls AS calls
    SEMI JOIN (SELECT run FROM rated WHERE read_rate IS NULL) USING (run)
    WHERE cache_read > 0 AND output > 0
    GROUP BY ALL
),

rotated AS (
    SELECT DISTINCT broken.run, broken.key
    FROM broken
    JOIN _lineage AS lineage USING (run, context)
    ASOF JOIN log_rotations AS rotation
        ON rotation.run = broken.run AND rotation.context = source_context
        AND rotation.position <= least(broken.position, until_position)
    WHERE rotation.position > previous_position
)

SELECT
    rated.run,
    rated.key,
    tokens_lost,
    money(tokens_lost * (uncached_rate - coalesce(rated.read_rate, recorded_rates.read_rate, card_read_rate))) AS usd,
    rotated.key IS NOT NULL AS after_rotation
FROM rated
LEFT JOIN recorded_rates USING (run, model, output_rate)
LEFT JOIN rotated USING (run, key)
