-- The cause of each cache break whose request was compared with the one that it continues.
/* empty without log_comparisons */
WITH compared AS (
    SELECT
        run, key, level, change, block, tool, before, after, "also", after_rotation,
        previous_prompt / greatest(previous_bytes, 1) AS tokens_per_byte,
        (kept_bytes - expected_bytes) * tokens_per_byte AS lost_by_rule,
        -- A rule explains a break only if about as much was lost as it says. Bytes give tokens only roughly.
        CASE
            WHEN 0.8 * expected_bytes * tokens_per_byte - cache_read >= cache_slack(previous_prompt) THEN NULL
            WHEN 2 * lost_by_rule < tokens_lost THEN NULL
            -- A server that read far past the marks does not go by them.
            WHEN rule IN ('unmarked', 'below_minimum') AND lost_by_rule > 2 * tokens_lost THEN NULL
            ELSE rule
        END AS by_rule,
        -- Nor does a change at the very end explain the loss of a cache that had expired or was not ready.
        level IS NOT NULL AND NOT coalesce(
            by_rule IN ('idle', 'parallel_start')
            AND (previous_bytes - kept_bytes) * tokens_per_byte < cache_slack(previous_prompt)
            AND NOT after_rotation,
            false
        ) AS by_change
    FROM _breaks
    JOIN log_comparisons USING (run, key)
    JOIN (SELECT call_id, previous_prompt, previous_position, cache_read FROM _turns) ON call_id = event_id(run, key)
    LEFT JOIN (SELECT run, key AS base, position AS base_position FROM _calls WHERE NOT copied) USING (run, base)
    -- Where a request that was not seen came between the two, as when the relay was off, nothing is proven.
    WHERE coalesce(base_position >= previous_position, true)
)

SELECT
    run, key,
    CASE
        WHEN NOT by_change THEN by_rule
        WHEN after_rotation THEN 'rotation'
        WHEN level = 'model' THEN 'model_change'
        WHEN level = 'settings' THEN 'setting_change'
        ELSE level || '_changed'
    END AS cause,
    if(by_change, change, NULL) AS change,
    if(by_change, block, NULL) AS block,
    if(by_change, tool, NULL) AS tool,
    if(by_change, before, NULL) AS before,
    if(by_change, after, NULL) AS after,
    if(by_change, "also", NULL) AS also_changed
FROM compared
