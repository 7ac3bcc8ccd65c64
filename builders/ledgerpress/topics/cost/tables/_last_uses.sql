-- Each call in the few windows that have side calls or several models. A model has a cache of its own, and a side call may
-- use the conversation's, so there the turn before does not tell how long the cache had lain unused.
WITH asides AS MATERIALIZED (
    -- One that is logged in a window of its own was sent the main conversation, if any.
    SELECT * REPLACE (if(window_id IN (SELECT window_id FROM _turns), window_id, main_id) AS window_id)
    FROM _side_calls
    WHERE has_tokens AND NOT summed
),

mixed AS (SELECT window_id FROM _turns WHERE model_changed UNION SELECT window_id FROM asides),

calls AS (
    SELECT
        call_id, window_id, model_id, nth, at_ms, prompt, cache_read, cache_write, cache_write_1h,
        true AS is_turn, model_changed, NULL AS kind
    FROM _turns
    SEMI JOIN mixed USING (window_id)
    UNION ALL
    SELECT call_id, window_id, model_id, nth, at_ms, prompt, cache_read, cache_write, cache_write_1h, false, NULL, kind
    FROM asides
),

held AS (
    SELECT
        *,
        lag(CASE WHEN is_turn THEN prompt END IGNORE NULLS) OVER of_model AS held_tokens,
        lag(CASE WHEN is_turn AND cache_write > 0 THEN cache_write_1h > 0 END IGNORE NULLS) OVER of_model AS held_for_an_hour,
        -- A call under a prompt of its own is smaller than the conversation, or is not cached.
        is_turn OR kind = 'cache_warm' OR cache_read + cache_write >= held_tokens - cache_slack(held_tokens) AS carries
    FROM calls
    WINDOW of_model AS (PARTITION BY window_id, model_id ORDER BY at_ms, nth, call_id)
)

SELECT
    call_id,
    at_ms,
    NOT is_turn OR model_changed AS is_detour,
    held_for_an_hour,
    (at_ms - lag(CASE WHEN carries THEN at_ms END IGNORE NULLS) OVER of_model) / 1000 AS unused_s,
    CASE WHEN carries AND held_tokens IS NOT NULL THEN tokens_short(cache_read, least(prompt, held_tokens)) END AS tokens_unread
FROM held
WINDOW of_model AS (PARTITION BY window_id, model_id ORDER BY at_ms, nth, call_id)
