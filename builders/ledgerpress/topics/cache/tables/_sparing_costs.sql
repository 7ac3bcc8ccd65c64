-- What it would itself have cost to spare each proven break. Null where that is not known, and may be more than the break.
/* per run */ /* empty without log_comparisons */
WITH toggles AS (
    SELECT
        run, key, context, change, previous_bytes, possible_bytes,
        max(position) FILTER (change = 'tool_removed') OVER (same_tool ROWS UNBOUNDED PRECEDING) AS removed_at,
        min(position) FILTER (change = 'tool_added') OVER (same_tool ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS added_at
    FROM log_comparisons
    WHERE change IN ('tool_added', 'tool_removed')
    WINDOW same_tool AS (PARTITION BY run, context, tool ORDER BY position, key)
),

-- The requests that went without a tool, and would have carried it had it been listed throughout.
lacking AS (
    SELECT toggles.run, toggles.key, change, 1 - possible_bytes / greatest(previous_bytes, 1) AS removed_share, count(*) AS requests
    FROM toggles
    JOIN _calls AS calls USING (run, context)
    WHERE kind = 'conversation' AND prompt > 0 AND NOT copied
        AND (calls.position < removed_at) IS NOT true AND (calls.position >= added_at) IS NOT true
    GROUP BY ALL
),

rated AS (
    SELECT
        run, key, now.paid AS now, before.paid AS before, price_id_left IS NOT NULL AS switched,
        -- What was added is not measured, so all that the prompt grew by stands for it.
        coalesce(requests * if(change = 'tool_added', heard_tokens, removed_share * previous_prompt), 0)::BIGINT AS tokens_to_carry
    FROM (SELECT run, key FROM _break_proofs)
    JOIN _turns AS turns ON call_id = event_id(run, key)
    LEFT JOIN lacking USING (run, key)
    LEFT JOIN _rates AS now ON price_id = price_id(now) AND band_fits(now, turns, prompt)
    LEFT JOIN _rates AS before ON price_id_left = price_id(before) AND band_fits(before, turns, prompt)
)

SELECT
    run, key,
    -- Switching sooner would have put more requests on the new card.
    CASE WHEN NOT switched OR (
        now.input <= before.input AND now.output <= before.output
        AND coalesce(now.cache_read, now.input) <= coalesce(before.cache_read, before.input)
        AND coalesce(now.cache_write, now.input) <= coalesce(before.cache_write, before.input)
    ) THEN charge(tokens_to_carry, now.cache_read) END AS usd_to_spare
FROM rated
