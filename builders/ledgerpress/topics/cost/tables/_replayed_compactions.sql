-- The requests of each slot that another compaction threshold would change. The recorded automatic compactions are undone,
-- and the window that this leaves is cut back each time it passes the threshold.
/* view */
-- There is a row for each request under each threshold, so whatever can wait is done after `summed`.
WITH cut AS (
    SELECT
        undone.*, trials.* EXCLUDE (window_id),
        grown + coalesce(given_back_tokens, 0) AS uncut,
        greatest(cut_by(uncut, limit_tokens, left_tokens), cleared.cut_tokens) AS cut_in_all,
        continues_parent AND previous_prompt IS NULL AS opens_fork,
        -- The history that a fork begins with would have been compacted in its parent, which pays for that.
        if(
            opens_fork, cut_in_all,
            greatest(cut_by(uncut - greatest(grown - grown_before, 0), limit_tokens, left_tokens), cleared.cut_tokens)
        ) AS cut_before,
        NOT is_gemini OR asked_at IS NOT NULL AS can_cut,
        if(is_gemini, least(grown, bare_tokens + grown - asked_at), 0) AS uncuttable,
        if(is_gemini, least(grown_before, bare_tokens + grown_before - asked_before), 0) AS uncuttable_before
    FROM _undone AS undone
    JOIN _trials AS trials USING (window_id)
    LEFT JOIN _cleared_spans AS cleared
        ON cleared.window_id = trials.window_id AND cleared.threshold_tokens = trials.threshold_tokens
        AND nth >= from_nth AND nth < until_nth
    WHERE ((grown > limit_tokens OR cleared.cut_tokens > 0) AND can_cut) OR grown > prompt OR auto_compacted
),

sized AS (
    SELECT
        *,
        -- A turn that passes the threshold by itself is then compacted at every request, in vain.
        uncuttable_before > limit_tokens AS overflowed,
        can_cut AND (overflowed OR cut_in_all > cut_before) AS compacts,
        greatest(uncut - cut_in_all, uncuttable) AS size,
        -- Of the step that crossed the threshold, what the next prompt does not hold was sent to be summarised.
        if(compacts AND previous_prompt IS NOT NULL, greatest(arrived - greatest(size - left_tokens, 0), 0), 0) AS unsent,
        if(compacts, cut_in_all - cut_before, 0) AS cut_now,
        if(overflowed, greatest(uncuttable_before - uncuttable, 0), least(cut_now, grown - uncuttable)) + summary_tokens AS to_summarise
    FROM cut
),

cached AS (
    SELECT
        *,
        CASE
            WHEN compacts THEN least(size, kept_read_tokens, if(warm OR auto_compacted, NULL, cache_read))
            WHEN opens_fork AND cache_read > prompt / 2 THEN greatest(size - prompt + cache_read, 0)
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
JOIN _trials USING (trial)
