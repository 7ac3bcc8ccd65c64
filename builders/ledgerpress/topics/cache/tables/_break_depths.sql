-- How far the cache still reached at each break, as token counts alone can tell: the last earlier request of
-- its window whose whole prompt fits in what was read. No prompt from before a new start is part of a later one.
WITH starts AS (
    SELECT run, context, position FROM log_rotations WHERE kind IN ('compaction', 'slide')
    UNION ALL
    SELECT run, context, position FROM log_settings WHERE setting = 'clear'
),

broken AS MATERIALIZED (
    SELECT run, key, context, calls.position, cache_read, after_rotation, coalesce(starts.position, -1) AS start_position
    FROM (FROM _breaks JOIN _call_order USING (run, key)) AS calls
    ASOF LEFT JOIN starts USING (run, context, position)
),

talk AS MATERIALIZED (
    SELECT run, context, position, prompt, request
    FROM _call_order
    SEMI JOIN broken USING (run, context)
    WHERE request IS NOT NULL AND prompt > 0
),

reached AS (
    SELECT broken.run, broken.key, arg_max(earlier.request, earlier.position) AS request
    FROM broken
    JOIN talk AS earlier
        ON earlier.run = broken.run AND earlier.context = broken.context AND earlier.position < broken.position
        AND earlier.position >= broken.start_position AND earlier.prompt <= broken.cache_read + cache_tail()
    -- A rotation replaces the messages, so whatever is read after one is the opening, however long.
    WHERE NOT after_rotation
    GROUP BY ALL
)

SELECT
    run,
    key,
    CASE WHEN cache_read = 0 THEN 'nothing' WHEN request IS NULL THEN 'opening' ELSE 'request' END AS kept,
    if(cache_read > 0, request, NULL) AS kept_to_request
FROM broken
LEFT JOIN reached USING (run, key)
