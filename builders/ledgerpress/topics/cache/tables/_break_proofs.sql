-- The cause of each cache break whose request was compared with the one that it continues.
/* empty without log_comparisons */
WITH toggles AS (
    SELECT
        run, key, context, position, change,
        max(position) FILTER (change = 'tool_removed') OVER (same_tool ROWS UNBOUNDED PRECEDING) AS removed_at,
        min(position) FILTER (change = 'tool_added') OVER (same_tool ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS added_at
    FROM log_comparisons
    WHERE change IN ('tool_added', 'tool_removed')
    WINDOW same_tool AS (PARTITION BY run, context, tool ORDER BY position, key)
),

-- The requests that went without a tool, and would have carried it had it been listed throughout.
lacking AS (
    SELECT toggles.run, toggles.key, count(*) AS requests_lacking
    FROM toggles
    JOIN _calls AS calls USING (run, context)
    WHERE kind = 'conversation' AND prompt > 0 AND NOT copied
        AND (calls.position < removed_at) IS NOT true AND (calls.position >= added_at) IS NOT true
    GROUP BY ALL
),

compared AS (
    SELECT
        run, key, level, change, block, tool, before, after, after_rotation,
        previous_prompt / greatest(previous_bytes, 1) AS tokens_per_byte,
        -- What was added is not measured, so all that the prompt grew by stands for it.
        coalesce(requests_lacking, 0) * if(change = 'tool_added', heard_tokens, (previous_bytes - possible_bytes) * tokens_per_byte)
            AS tokens_to_carry,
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
    JOIN (SELECT call_id, previous_prompt, previous_position, cache_read, heard_tokens FROM _turns) ON call_id = event_id(run, key)
    LEFT JOIN lacking USING (run, key)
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
    tokens_to_carry::BIGINT AS tokens_to_carry
FROM compared
