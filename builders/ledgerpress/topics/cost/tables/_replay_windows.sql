-- What a what-if assumes of each window. Its own compactions show what one leaves and costs; with none, the defaults
-- in docs/advice.md stand in. An agent's branches share theirs, so that a rewind changes no size.
WITH agents AS (
    SELECT run, context, coalesce(agent, context) AS agent, window_id(run, context) AS window_id
    FROM (SELECT DISTINCT run, context FROM _call_counts)
    LEFT JOIN (SELECT run, context, agent FROM _stretches WHERE from_position = 0) USING (run, context)
),

seen AS (
    SELECT
        agent_id,
        bool_or(cache_read > 0) AS reads,
        bool_or(cache_write > 0) AS writes,
        min(prompt) FILTER (talk) AS least_prompt,
        bool_or(talk AND previous_prompt IS NULL AND NOT after_tool_result) AS begins_here,
        bool_or(talk AND previous_prompt IS NULL AND cache_read > 50000) AS found_history,
        bool_and(is_aside) AS only_asides,
        coalesce(sum(heard_tokens) FILTER (after_user), 0)::BIGINT AS typed_tokens,
        list(DISTINCT model_id) AS model_ids,
        avg(prompt) FILTER (talk AND compacted)::BIGINT AS own_kept_tokens,
        coalesce(avg(cache_read) FILTER (talk AND compacted)::BIGINT, if(reads, least(least_prompt, 50000) // 2, 0)) AS kept_read_tokens,
        coalesce(avg(output) FILTER (summarises)::BIGINT, 4000) AS summary_tokens,
        -- With no logged summary, a step is taken to have two results, each cut to about 500 tokens.
        coalesce(
            avg(input_fresh + cache_read + cache_write) FILTER (summarises)
                / avg(previous_prompt - prompt) FILTER (talk AND compacted AND NOT after_summed AND prompt < previous_prompt),
            1 - sum(heard_tokens - 1000) FILTER (talk AND after_tool_result AND heard_tokens > 1000)
                / sum(prompt - previous_prompt) FILTER (talk AND prompt > previous_prompt)
        ) AS summarised_share,
        -- Undoing a compaction spares only what its summary is known to have cost, or a saving could pass the bill.
        -- It is priced with the next turn, which would be wrong if a model from outside the conversation wrote it.
        list_has_all(
            list(model_id) FILTER (talk AND (compacted OR previous_prompt IS NULL)), list(coalesce(model_id, 0)) FILTER (summarises)
        ) AS own_summaries,
        coalesce(
            sum(COLUMNS('^(input_fresh|cache_read|cache_write|output)$')) FILTER (summarises)
                // nullif(count(*) FILTER (compacted), 0) * own_summaries::INTEGER, 0
        )::BIGINT AS 'spared_\1',
        -- A client compacts only once a reply shows the size, so it needs room below the tier.
        min(tier_tokens * 9 // 10) FILTER (talk AND prompt > tier_tokens * 9 // 10) AS under_tier_tokens,
        min(tier_tokens) AS least_tier_tokens,
        max(prompt) FILTER (talk) AS peak_prompt,
        bool_or(auto_compacted) AS was_compacted,
        bool_or(warms) AND NOT bool_or(cache_write_1h > 0) AS warms_for_minutes
    FROM _replay
    JOIN (SELECT window_id, window_id(run, agent) AS agent_id FROM agents) USING (window_id)
    GROUP BY agent_id
)

SELECT
    run,
    context,
    window_id,
    seen.* EXCLUDE (begins_here, found_history, only_asides, typed_tokens, model_ids, own_kept_tokens, summarised_share, warms_for_minutes),
    -- A side question or a summary follows the main conversation's settings, wherever it is logged.
    agent <> 'main' AND NOT only_asides AS subagent,
    agent_type,
    begins_here AND NOT subagent AND parent_run IS NULL AS opens_session,
    NOT subagent AND parent_run IS NOT NULL AS continues_parent,
    -- Any other window may begin with another's history, as may a session with a larger opening that it found cached.
    opens_session AND (NOT found_history OR least_prompt <= 70000) AS shows_opening,
    if(shows_opening, least_prompt, least(least_prompt, 50000)) AS opening_tokens,
    opening_tokens + 20000 AS fresh_tokens,
    -- The log does not say whether a large opening is instructions, which no compaction takes out, or a long message.
    if(shows_opening, opening_tokens + summary_tokens, 0) AS least_replayed_tokens,
    -- Codex keeps the user's latest messages beside the summary.
    coalesce(
        own_kept_tokens, greatest(fresh_tokens, if(client = 'codex', opening_tokens + summary_tokens + least(typed_tokens, 64000), 0))
    ) AS kept_tokens,
    -- The setting moves no review, no fork in Claude Code, and in Codex no agent that was spawned with a model of its own.
    subagent AND by_client IS NOT true AND CASE client
        WHEN 'claude-code' THEN NOT found_history
        WHEN 'codex' THEN list_has_any(model_ids, any_value(if(context = 'main', model_ids, NULL)) OVER (PARTITION BY run))
    END IS NOT false AS can_be_moved,
    -- These shorten each tool result before they summarise.
    if(client IN ('opencode', 'pi'), least(summarised_share, 1), 1) AS summarised_share,
    -- Pi does not warm a cache that lasts an hour.
    client = 'pi' AND warms_for_minutes AS stops_warming,
    -- Other clients summarise under a prompt of their own, which no cache holds.
    reads AND client IN ('claude-code', 'codex') AS summary_is_cached,
    -- It cuts only at a message of the user's, keeps up to three tenths of the history, and has each summary checked.
    client = 'gemini-cli' AS is_gemini
FROM seen
JOIN agents ON agent_id = window_id(run, agent)
JOIN (SELECT run, client, parent_run FROM log_runs) USING (run)
LEFT JOIN (SELECT run, context, by_client, agent_type FROM log_contexts) USING (run, context)
