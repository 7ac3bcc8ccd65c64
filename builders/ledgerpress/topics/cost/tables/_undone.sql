-- The turns that a threshold could change. `grown` is the prompt with the recorded automatic compactions undone.
SELECT
    window_id, slot, nth, position, input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt,
    previous_prompt, tier_tokens, warm, expired, auto_compacted, restarted IS TRUE AS restarted,
    cached_for_an_hour OR cache_write_1h > 0 AS for_an_hour,
    prompt + tokens_compacted AS grown,
    -- Calls that were added together say nothing of the window's size.
    if(after_summed AND NOT auto_compacted, coalesce(prompt - lag(prompt) OVER so_far, 0), prompt - coalesce(previous_prompt, 0)) AS step,
    greatest(step, 0) AS arrived,
    if(restarted, 0, grown - if(auto_compacted, arrived, step)) AS grown_before,
    -- How far the window had grown at the user's latest message, of those that have a history before them. A branch is
    -- taken to follow a short turn.
    CASE WHEN NOT after_tool_result AND previous_prompt IS NOT NULL THEN grown END AS if_asked,
    coalesce(
        lag(if_asked IGNORE NULLS) OVER so_far,
        first_value(CASE WHEN restarted IS NOT true THEN grown - if(auto_compacted, 0, prompt - previous_prompt) END) OVER so_far
    ) AS asked_before,
    coalesce(if_asked, asked_before) AS asked_at
FROM _uncompacted
SEMI JOIN _trials USING (window_id)
WINDOW so_far AS (PARTITION BY window_id, restarts ORDER BY nth ROWS UNBOUNDED PRECEDING)
