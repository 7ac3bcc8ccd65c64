-- The requests of each slot that another compaction threshold would change. The recorded automatic compactions are undone,
-- which leaves a window that only grows, and that is cut back each time it passes the threshold.
/* view */
WITH tried AS (
    SELECT
        windows.* EXCLUDE (run, context), scenario, threshold_tokens, hash(window_id, name_id(scenario)) AS trial,
        -- A threshold below what a compaction leaves would compact at every request.
        greatest(threshold_tokens, kept_tokens + 10000) AS limit_tokens
    FROM _replay_windows AS windows, LATERAL (
        FROM _thresholds
        UNION ALL
        SELECT 'under_tier', under_tier_tokens
    )
    WHERE threshold_tokens IS NOT NULL AND (was_compacted OR peak_prompt > limit_tokens)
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
    FROM _uncompacted
    SEMI JOIN tried USING (window_id)
    WINDOW
        so_far AS (PARTITION BY window_id, restarts ORDER BY nth ROWS UNBOUNDED PRECEDING),
        so_far_but_one AS (PARTITION BY window_id, restarts ORDER BY nth ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),

-- From here there is a row for each request under each threshold, so whatever can wait is done after `summed`.
cut AS (
    SELECT
        undone.*, tried.* EXCLUDE (window_id),
        compactions_by(peak, limit_tokens, kept_tokens) * (limit_tokens - kept_tokens) AS cut_tokens
    FROM undone
    JOIN tried USING (window_id)
    WHERE peak > limit_tokens OR grown > prompt
),

sized AS (
    SELECT
        *,
        -- The latest cut was still to come at the request before.
        cut_tokens > 0 AND peak_before <= cut_tokens + kept_tokens AS compacts,
        greatest(grown - cut_tokens, least(prompt, kept_tokens)) AS size
    FROM cut
),

cached AS (
    SELECT
        *,
        CASE
            WHEN compacts THEN least(size, kept_read_tokens, if(warm OR auto_compacted, NULL, cache_read))
            WHEN auto_compacted AND reads AND expired IS NOT true THEN size
            ELSE read_at(sized, size)
        END AS read
    FROM sized
),

turned AS (SELECT *, written_at(cached, size, read, writes) AS written FROM cached),

summed AS (
    SELECT
        trial, slot, size > tier_tokens AS over_tier, min(nth) AS nth,
        count_if(compacts) AS added, count_if(auto_compacted) AS removed,
        sum(COLUMNS('^(input_fresh|cache_read|cache_write|cache_write_1h|output|web_searches|size|read|written)$')),
        sum(written * for_an_hour::BIGINT) AS written_1h, max(prompt) AS largest_prompt, max(size) AS largest_size
    FROM turned
    GROUP BY trial, slot, over_tier
)

SELECT
    scenario, threshold_tokens, window_id, slot, nth, (added - removed)::BIGINT AS count, over_tier,
    usage(
        input_fresh + removed * spared_input_fresh, cache_read + removed * spared_cache_read,
        cache_write + removed * spared_cache_write, cache_write_1h, output + removed * spared_output, web_searches, largest_prompt
    ) AS was,
    -- The call that writes the summary is priced with the request after it.
    usage(
        size - read - written + if(summary_is_cached, 0, added * (limit_tokens - kept_tokens + summary_tokens)),
        read + if(summary_is_cached, added * limit_tokens, 0),
        written, written_1h, output + added * summary_tokens, web_searches, largest_size
    ) AS would
FROM summed
JOIN tried USING (trial)
