-- Each request that another compaction threshold would change. The recorded automatic compactions are undone, which
-- leaves a window that only grows, and that is cut back each time it passes the threshold.
/* view */
WITH tried AS (
    SELECT
        windows.* EXCLUDE (run, context), scenario, threshold_tokens,
        -- A threshold below what a compaction leaves would compact at every request.
        greatest(threshold_tokens, kept_tokens + 10000) AS limit_tokens
    FROM _replay_windows AS windows, LATERAL (
        FROM _thresholds
        UNION ALL
        -- A client compacts only once a reply shows the size, so it needs room below the tier.
        SELECT 'under_tier', crossed_tier_tokens * 9 // 10
    )
    WHERE threshold_tokens IS NOT NULL AND (was_compacted OR peak_uncompacted > limit_tokens)
),

undone AS (
    SELECT
        window_id, slot, nth, input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt,
        previous_prompt, tier_tokens, warm, expired, auto_compacted, cached_for_an_hour OR cache_write_1h > 0 AS for_an_hour,
        first_value(tokens_compacted) OVER so_far AS before_restart,
        prompt + tokens_compacted - before_restart AS grown,
        max(prompt + tokens_compacted) OVER so_far_but_one - before_restart AS grown_before,
        greatest(grown, grown_before) AS peak,
        coalesce(grown_before, if(restarts = 0, previous_prompt, 0), 0) AS peak_before
    FROM _replay
    SEMI JOIN tried USING (window_id)
    WHERE talk
    WINDOW
        so_far AS (PARTITION BY window_id, restarts ORDER BY nth ROWS UNBOUNDED PRECEDING),
        so_far_but_one AS (PARTITION BY window_id, restarts ORDER BY nth ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),

cut AS (
    SELECT
        undone.*, tried.* EXCLUDE (window_id),
        compactions_by(peak, limit_tokens, kept_tokens) AS compactions,
        compactions > compactions_by(peak_before, limit_tokens, kept_tokens) AS compacts,
        greatest(grown - compactions * (limit_tokens - kept_tokens), least(prompt, kept_tokens)) AS size
    FROM undone
    JOIN tried USING (window_id)
    WHERE peak > limit_tokens OR grown > prompt
),

sized AS (
    SELECT
        *,
        CASE
            WHEN compacts THEN least(size, kept_read_tokens, if(warm OR auto_compacted, NULL, cache_read))
            WHEN auto_compacted AND reads AND expired IS NOT true THEN size
            ELSE read_at(cut, size)
        END AS read
    FROM cut
),

turned AS (SELECT *, resized(sized, size, read, writes, for_an_hour) AS turn FROM sized)

SELECT
    scenario, threshold_tokens, window_id, slot, nth, compacts::INTEGER - auto_compacted::INTEGER AS count,
    size > tier_tokens AS over_tier,
    usage(
        input_fresh + if(auto_compacted, spared_input_fresh, 0), cache_read + if(auto_compacted, spared_cache_read, 0),
        cache_write + if(auto_compacted, spared_cache_write, 0), cache_write_1h,
        output + if(auto_compacted, spared_output, 0), web_searches, prompt
    ) AS was,
    -- The call that writes the summary is priced with the request after it.
    usage(
        turn.input_fresh + if(compacts AND NOT summary_is_cached, limit_tokens - kept_tokens + summary_tokens, 0),
        turn.cache_read + if(compacts AND summary_is_cached, limit_tokens, 0),
        turn.cache_write, turn.cache_write_1h, output + if(compacts, summary_tokens, 0), web_searches, size
    ) AS would
FROM turned
