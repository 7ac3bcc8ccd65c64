-- The requests of each slot that another compaction threshold would change. The recorded automatic compactions are undone,
-- which leaves a window that only grows, and that is cut back each time it passes the threshold.
/* view */
WITH tried AS (
    SELECT
        windows.* EXCLUDE (run, context, kept_tokens), scenario, threshold_tokens, hash(window_id, name_id(scenario)) AS trial,
        opening_tokens + summary_tokens AS bare_tokens,
        if(is_gemini, bare_tokens + (threshold_tokens - opening_tokens) * 3 // 10, kept_tokens) AS left_tokens,
        -- What a compaction leaves is a guess, so a threshold below that is not taken to compact at every request.
        greatest(threshold_tokens, left_tokens + 10000) AS limit_tokens
    FROM _replay_windows AS windows, LATERAL (
        FROM _thresholds
        UNION ALL
        SELECT 'under_tier', under_tier_tokens
    )
    WHERE threshold_tokens >= least_replayed_tokens AND (was_compacted OR peak_prompt > limit_tokens)
),

undone AS (
    SELECT
        window_id, slot, nth, input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt,
        previous_prompt, tier_tokens, warm, expired, auto_compacted, cached_for_an_hour OR cache_write_1h > 0 AS for_an_hour,
        first_value(tokens_compacted) OVER so_far AS before_restart,
        prompt + tokens_compacted - before_restart AS grown,
        max(prompt + tokens_compacted) OVER so_far_but_one - before_restart AS grown_before,
        greatest(grown, grown_before) AS peak,
        coalesce(grown_before, if(restarts = 0, previous_prompt, 0), 0) AS peak_before,
        -- How far the window had grown at the user's latest message, of those that have a history before them.
        CASE WHEN NOT after_tool_result AND previous_prompt IS NOT NULL THEN prompt + tokens_compacted END AS if_asked,
        max(if_asked) OVER so_far_but_one - before_restart AS asked_before,
        coalesce(if_asked - before_restart, asked_before) AS asked_at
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
        compactions_by(peak, limit_tokens, left_tokens) * (limit_tokens - left_tokens) AS cut_tokens,
        NOT is_gemini OR asked_at IS NOT NULL AS can_cut,
        if(is_gemini, least(grown, bare_tokens + grown - asked_at), 0) AS uncuttable,
        if(is_gemini, least(grown_before, bare_tokens + grown_before - asked_before), 0) AS uncuttable_before
    FROM undone
    JOIN tried USING (window_id)
    WHERE (peak > limit_tokens AND can_cut) OR grown > prompt OR auto_compacted
),

sized AS (
    SELECT
        *,
        -- A turn that passes the threshold by itself is then compacted at every request, in vain.
        uncuttable_before > limit_tokens AS overflowed,
        -- The latest cut was still to come at the request before.
        can_cut AND (overflowed OR (cut_tokens > 0 AND peak_before <= cut_tokens + left_tokens)) IS TRUE AS compacts,
        if(overflowed, greatest(uncuttable_before - uncuttable, 0), least(limit_tokens - left_tokens, grown - uncuttable))
            + summary_tokens AS to_summarise,
        greatest(grown - cut_tokens, least(prompt, left_tokens), uncuttable) AS size
    FROM cut
),

cached AS (
    SELECT
        *,
        CASE
            WHEN compacts THEN least(size, kept_read_tokens, if(warm OR auto_compacted, NULL, cache_read))
            WHEN auto_compacted AND reads AND expired IS NOT true THEN size - greatest(prompt - previous_prompt, 0)
            ELSE read_at(sized, size)
        END AS read
    FROM sized
),

turned AS (SELECT *, written_at(cached, size, read, writes) AS written FROM cached),

summed AS (
    SELECT
        trial, slot, size > tier_tokens AS over_tier, min(nth) AS nth,
        count_if(compacts) AS added, count_if(auto_compacted) AS removed, sum(if(compacts, to_summarise, 0)) AS leaving,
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
    -- The call that writes the summary is priced with the request after it. So is one that checks it, which is sent the
    -- same prompt and the summary, and writes that again.
    usage(
        size - read - written + if(summary_is_cached, 0, leaving * summarised_share) + if(is_gemini, added * summary_tokens, 0),
        read + if(summary_is_cached, added * limit_tokens, 0) + if(is_gemini, leaving, 0),
        written, written_1h, output + added * summary_tokens * if(is_gemini, 2, 1), web_searches, largest_size
    ) AS would
FROM summed
JOIN tried USING (trial)
