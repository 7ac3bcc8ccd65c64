-- Each request that standard speed would change: the fast ones, and those that lost the cache to a change of speed.
/* empty without _standard_rates */
WITH cards AS (
    SELECT DISTINCT price_id(keys) AS price_id, cheaper_model IS NOT NULL AS is_fast, coalesce(cheaper_model, keys.model) AS plain_model
    FROM _price_keys AS keys
    LEFT JOIN _standard_rates AS standard ON price_id(standard) = price_id(keys)
),

marked AS (
    SELECT
        request.*,
        own.is_fast,
        -- Null where the card that it left is not known.
        own.is_fast <> before.is_fast AND own.plain_model = before.plain_model AS only_speed_changed,
        if(talk AND switched AND NOT (rotated OR emptied) AND expired IS NOT true,
            coalesce(tokens_short(cache_read, least(prompt, previous_prompt)), 0), 0) AS lost
    FROM _replay AS request
    JOIN (SELECT event_id(run, key) AS call_id, price_id(calls) AS price_id FROM _calls AS calls WHERE NOT copied) USING (call_id)
    JOIN cards AS own USING (price_id)
    LEFT JOIN (SELECT call_id, price_id_left FROM _turns WHERE price_id_left IS NOT NULL) USING (call_id)
    LEFT JOIN cards AS before ON before.price_id = price_id_left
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
