-- Each request that another cache lifetime would change: its tokens as they were, and as they would be.
/* view */
WITH offered AS NOT MATERIALIZED (
    SELECT *, usage(input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt) AS was
    FROM _replay
    WHERE offers_an_hour
),

longer AS (
    SELECT
        *,
        if(if(unwarmed, unwarmed_age_s, cache_age_s) <= 3600 AND cache_write > 0, coalesce(tokens_expired, 0), 0) AS regained,
        if(unwarmed AND unwarmed_age_s > 3600, cache_read, 0) AS lapsed,
        warms AND unwarmed AS spared,
        -- What was lost had been written again; only past that had it been sent as fresh input.
        greatest(cache_write - regained, 0) + lapsed AS written
    FROM offered
    LEFT JOIN (SELECT window_id, true AS unwarmed FROM _replay_windows WHERE stops_warming) USING (window_id)
),

shorter AS (
    SELECT *, if(opened_warm OR (cached_for_an_hour AND cache_age_s > 300), cache_read, 0) AS lost FROM offered
)

SELECT
    'cache_1h' AS scenario, window_id, slot, nth, if(regained > 0 OR spared, nth, NULL) AS moment,
    (regained > 0)::INTEGER AS count, was,
    if(
        spared,
        usage(0, 0, 0, 0, 0, 0, prompt),
        usage(input_fresh - greatest(regained - cache_write, 0), cache_read + regained - lapsed, written, written, output, web_searches, prompt)
    ) AS would
FROM longer
WHERE regained > 0 OR lapsed > 0 OR spared OR cache_write > cache_write_1h
UNION ALL
SELECT
    'cache_5m', window_id, slot, nth, NULL, (lost > 0 AND NOT opened_warm)::INTEGER, was,
    usage(input_fresh, cache_read - lost, cache_write + lost, 0, output, web_searches, prompt)
FROM shorter
WHERE lost > 0 OR cache_write_1h > 0
