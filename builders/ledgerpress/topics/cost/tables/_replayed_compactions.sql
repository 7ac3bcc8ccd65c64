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

undone AS MATERIALIZED (
    SELECT
        window_id, restarts, slot, nth, input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt,
        previous_prompt, tier_tokens, warm, expired, auto_compacted, cached_for_an_hour OR cache_write_1h > 0 AS for_an_hour,
        if(restarts = 0, 0, first_value(tokens_compacted) OVER so_far) AS before_restart,
        prompt + tokens_compacted - before_restart AS grown,
        max(prompt + tokens_compacted) OVER so_far_but_one - before_restart AS grown_before,
        greatest(grown, grown_before) AS peak,
        prompt - coalesce(previous_prompt, 0) AS step,
        greatest(step, 0) AS arrived,
        coalesce(grown_before, if(restarts = 0, grown - if(auto_compacted, arrived, step), 0)) AS peak_before,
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

-- What the client cleared cannot come out of a history that the replay has summarised, so the rest of that cut is given back.
given_back AS (
    SELECT
        trial, restarts, nth AS from_nth, lead(nth, 1, 9223372036854775807) OVER since_cut AS until_nth, cut_tokens,
        max(cut_tokens - greatest(grown - left_tokens, 0)) OVER since_cut AS tokens
    FROM (
        SELECT *, cut_by(peak, limit_tokens, left_tokens) AS cut_tokens
        FROM undone JOIN tried USING (window_id)
        WHERE step < 0 AND NOT auto_compacted
    )
    WHERE cut_tokens > greatest(grown - left_tokens, 0)
    WINDOW since_cut AS (PARTITION BY trial, restarts, cut_tokens ORDER BY nth ROWS UNBOUNDED PRECEDING)
),

-- From here there is a row for each request under each threshold, so whatever can wait is done after `summed`.
cut AS (
    SELECT
        undone.*, tried.* EXCLUDE (window_id),
        cut_by(peak, limit_tokens, left_tokens) AS cut_tokens,
        NOT is_gemini OR asked_at IS NOT NULL AS can_cut,
        if(is_gemini, least(grown, bare_tokens + grown - asked_at), 0) AS uncuttable,
        if(is_gemini, least(grown_before, bare_tokens + grown_before - asked_before), 0) AS uncuttable_before
    FROM undone
    JOIN tried USING (window_id)
    WHERE (peak > limit_tokens AND can_cut) OR grown > prompt OR auto_compacted
),

sized AS (
    SELECT
        cut.*,
        -- A turn that passes the threshold by itself is then compacted at every request, in vain.
        uncuttable_before > limit_tokens AS overflowed,
        -- The latest cut was still to come at the request before.
        can_cut AND (overflowed OR (cut.cut_tokens > 0 AND peak_before <= cut.cut_tokens + left_tokens)) IS TRUE AS compacts,
        greatest(grown - cut.cut_tokens + coalesce(given_back.tokens, 0), least(prompt, left_tokens), uncuttable) AS size,
        -- Of the step that crossed the threshold, what the next prompt does not hold was sent to be summarised.
        if(compacts AND previous_prompt IS NOT NULL, greatest(arrived - greatest(size - left_tokens, 0), 0), 0) AS unsent,
        if(compacts, greatest(cut.cut_tokens - cut_by(peak_before, limit_tokens, left_tokens), 0), 0) AS cut_now,
        if(overflowed, greatest(uncuttable_before - uncuttable, 0), least(cut_now, grown - uncuttable)) + summary_tokens AS to_summarise
    FROM cut
    LEFT JOIN given_back
        ON given_back.trial = cut.trial AND given_back.restarts = cut.restarts AND given_back.cut_tokens = cut.cut_tokens
        AND nth >= from_nth AND nth < until_nth
),

cached AS (
    SELECT
        *,
        CASE
            WHEN compacts THEN least(size, kept_read_tokens, if(warm OR auto_compacted, NULL, cache_read))
            WHEN auto_compacted AND reads AND expired IS NOT true THEN size - arrived
            -- A clearing breaks a smaller window as far from its end, though not in what the summary left.
            WHEN step < 0 AND NOT warm AND size < prompt THEN least(cache_read, size, greatest(size - prompt + cache_read, left_tokens))
            ELSE read_at(sized, size)
        END AS read,
        -- A summary that is asked for in the conversation finds cached only what the request would have found.
        if(compacts AND summary_is_cached, left_tokens + cut_now, 0) AS summary_prompt,
        least(greatest(summary_prompt - unsent, 0), if(warm OR (auto_compacted AND expired IS NOT true), NULL, cache_read)) AS summary_read
    FROM sized
),

turned AS (
    SELECT *, written_at(cached, size, read, writes) + if(writes, summary_prompt - summary_read, 0) AS written FROM cached
),

summed AS (
    SELECT
        trial, slot, size > tier_tokens AS over_tier, min(nth) AS nth,
        count_if(compacts) AS added, count_if(auto_compacted) AS removed, sum(if(compacts, to_summarise, 0)) AS leaving,
        sum(COLUMNS('^(input_fresh|cache_read|cache_write|cache_write_1h|output|web_searches|size|read|written|summary_prompt|summary_read)$')),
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
        size + summary_prompt - read - summary_read - written
            + if(summary_is_cached, 0, leaving * summarised_share) + if(is_gemini, added * summary_tokens, 0),
        read + summary_read + if(is_gemini, leaving, 0),
        written, written_1h, output + added * summary_tokens * if(is_gemini, 2, 1), web_searches, largest_size
    ) AS would
FROM summed
JOIN tried USING (trial)
