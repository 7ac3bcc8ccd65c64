-- Each request that another cache lifetime would change: its tokens as they were, and as they would be.
-- `guessed` says that the log does not show what would have been cached.
/* view */
WITH offered AS NOT MATERIALIZED (
    SELECT
        request.*,
        usage(input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt) AS was,
        is_aside OR switched AS detours,
        if(detours, unused_s, least(since_aside_s, cache_age_s)) AS age_s,
        if(detours, held_for_an_hour IS TRUE, cached_for_an_hour) AS had_an_hour,
        tokens_unread
    FROM _replay AS request
    LEFT JOIN _last_uses USING (call_id)
    WHERE offers_an_hour
),

longer AS (
    SELECT
        *,
        -- Back on a model or a speed, the provider may no longer look far enough up the prompt to find what it holds. So only a side
        -- call is taken to regain it.
        detours AND NOT warms AND NOT had_an_hour AND age_s > 300 AND age_s <= 3600 AND tokens_unread > 0 AS missed_on_detour,
        cache_write > 0 AND NOT detours AND age_s > 300 AND if(unwarmed, unwarmed_age_s, age_s) <= 3600 AS outlasted,
        CASE
            WHEN missed_on_detour AND NOT talk AND cache_write > 0 THEN tokens_unread
            WHEN outlasted AND opening_expired AND emptied THEN least(kept_read_tokens, cache_write)
            WHEN outlasted THEN coalesce(tokens_expired, 0)
            ELSE 0
        END AS regained,
        if(unwarmed AND unwarmed_age_s > 3600, cache_read, 0) AS lapsed,
        warms AND unwarmed AS spared,
        -- What was lost had been written again; only past that had it been sent as fresh input.
        greatest(cache_write - regained, 0) + lapsed AS written
    FROM offered
    LEFT JOIN (SELECT window_id, stops_warming AS unwarmed, kept_read_tokens FROM _replay_windows) USING (window_id)
),

shorter AS (
    SELECT
        *,
        -- Another session wrote what it read, and this log does not say how long before.
        if(detours, age_s IS NULL, talk AND previous_prompt IS NULL) AND cache_read > 0 AND cache_write_1h > 0 AS opened_warm,
        if(opened_warm OR (had_an_hour AND age_s > 300), cache_read, 0) AS lost
    FROM offered
)

SELECT
    'cache_1h' AS scenario, window_id, slot, nth, if(regained > 0 OR spared, nth, NULL) AS moment,
    (regained > 0)::INTEGER AS count, age_s, was,
    if(
        spared,
        usage(0, 0, 0, 0, 0, 0, prompt),
        usage(input_fresh - greatest(regained - cache_write, 0), cache_read + regained - lapsed, written, written, output, web_searches, prompt)
    ) AS would,
    (missed_on_detour OR (outlasted AND opening_expired) OR (regained > 0 AND (prompt < previous_prompt OR reopened OR rewound))) IS TRUE AS guessed
FROM longer
WHERE regained > 0 OR lapsed > 0 OR spared OR cache_write > cache_write_1h
UNION ALL
SELECT
    'cache_5m', window_id, slot, nth, NULL, (lost > 0 AND NOT opened_warm)::INTEGER, age_s, was,
    usage(input_fresh, cache_read - lost, cache_write + lost, 0, output, web_searches, prompt),
    -- A side call may not write again what it misses, and the turns that a rewind left may have kept it warm.
    opened_warm OR (lost > 0 AND (NOT talk OR rewound IS TRUE))
FROM shorter
WHERE lost > 0 OR cache_write_1h > 0
