-- Each request that standard speed would change: the fast ones, and those that lost the cache to a change of speed.
/* empty without _standard_rates */
WITH fast AS (
    SELECT event_id(run, key) AS call_id, name_id(cheaper_model) AS standard_id
    FROM _calls AS calls
    JOIN (SELECT DISTINCT price_id(rates) AS price_id, cheaper_model FROM _standard_rates AS rates) ON price_id = price_id(calls)
),

marked AS (
    SELECT
        *,
        standard_id IS NOT NULL AS is_fast,
        coalesce(standard_id, model_id) AS plain_id,
        -- Null at a branch's first request, whose predecessor is in another window.
        lag(is_fast) OVER turns <> is_fast AND lag(plain_id) OVER turns = plain_id AS only_speed_changed,
        if(talk AND switched AND NOT (rotated OR emptied) AND expired IS NOT true,
            coalesce(tokens_short(cache_read, least(prompt, previous_prompt)), 0), 0) AS lost
    FROM _replay
    LEFT JOIN fast USING (call_id)
    WINDOW turns AS (PARTITION BY window_id, talk ORDER BY nth)
)

SELECT
    'standard_speed' AS scenario, window_id, slot, nth, is_fast::INTEGER AS count, if(is_fast, 'standard', NULL) AS repriced,
    -- The standard card's tiers may lie elsewhere.
    nth AS apart,
    usage(input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt) AS was,
    if(lost > 0 AND only_speed_changed, resized(marked, prompt, cache_read + lost, cache_write > 0, cache_write_1h > 0), was) AS would,
    lost > 0 AND only_speed_changed IS NOT false AS guessed
FROM marked
WHERE is_fast OR (lost > 0 AND only_speed_changed)
