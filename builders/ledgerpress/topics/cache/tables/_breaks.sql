-- Each cache break and what it cost. A run that never reads from a cache has none to break.
-- `logged` spares `_explained_breaks` another pass over the calls.
WITH broken AS MATERIALIZED (
    SELECT call_id, tokens_short(cache_read, least(prompt, previous_prompt)) AS tokens_lost
    FROM _turns
    WHERE comparable AND tokens_lost IS NOT NULL
),

rated AS MATERIALIZED (
    SELECT
        broken.*, run, key, model, uncached_rate, read_rate, card_read_rate,
        round(recorded_output / output, 12) AS output_rate,
        {'context': context, 'miss_reason': miss_reason, 'preceded_by': preceded_by, 'file': file, 'line': line} AS logged
    FROM broken
    -- Narrowed first, or DuckDB prices every request before it drops most of them.
    JOIN (FROM _priced WHERE cache_read < prompt - cache_slack(prompt)) ON call_id = event_id(run, key)
    SEMI JOIN (FROM _call_counts WHERE reads_cache) USING (run)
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
)

SELECT
    rated.run,
    rated.key,
    tokens_lost,
    money(tokens_lost * (uncached_rate - coalesce(rated.read_rate, recorded_rates.read_rate, card_read_rate))) AS usd,
    call_id IN (SELECT call_id FROM _arrivals WHERE event = 'rotation') AS after_rotation,
    logged
FROM rated
LEFT JOIN recorded_rates USING (run, model, output_rate)
