-- What a what-if assumes of each window. Its own compactions show what one leaves and costs; with none, the defaults
-- in docs/advice.md stand in.
WITH seen AS (
    SELECT
        window_id,
        bool_or(cache_read > 0) AS reads,
        bool_or(cache_write > 0) AS writes,
        least(min(prompt) FILTER (talk), 50000) AS opening_tokens,
        opening_tokens + 20000 AS fresh_tokens,
        coalesce(avg(prompt) FILTER (compacted)::BIGINT, fresh_tokens) AS kept_tokens,
        coalesce(avg(cache_read) FILTER (compacted)::BIGINT, if(reads, opening_tokens // 2, 0)) AS kept_read_tokens,
        coalesce(avg(output) FILTER (summarises)::BIGINT, 4000) AS summary_tokens,
        -- Undoing a compaction spares only what its summary is known to have cost, or a saving could pass the bill.
        coalesce(
            sum(COLUMNS('^(input_fresh|cache_read|cache_write|output)$')) FILTER (summarises)
                // nullif(count(*) FILTER (compacted), 0), 0
        )::BIGINT AS 'spared_\1',
        min(tier_tokens) FILTER (talk AND prompt > tier_tokens) AS crossed_tier_tokens,
        max(prompt) FILTER (talk) AS peak_prompt,
        bool_or(auto_compacted) AS was_compacted,
        bool_or(opened_warm) AS opened_warm,
        -- Something left the window unlogged, so less of it may have been cached than is taken to be.
        bool_or(tokens_expired > 0 AND cache_age_s <= 3600 AND prompt < previous_prompt) AS shrank_in_a_pause
    FROM _replay
    GROUP BY window_id
)

SELECT
    run,
    context,
    seen.*,
    coalesce(agent, context) <> 'main' AS subagent,
    -- Other clients summarise under a prompt of their own, which no cache holds.
    reads AND client IN ('claude-code', 'codex') AS summary_is_cached
FROM seen
JOIN (SELECT DISTINCT run, context FROM _call_counts) ON window_id = window_id(run, context)
JOIN (SELECT run, client FROM log_runs) USING (run)
LEFT JOIN (SELECT run, context, agent FROM _stretches WHERE from_position = 0) USING (run, context)
