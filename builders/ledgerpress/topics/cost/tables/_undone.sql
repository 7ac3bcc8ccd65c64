-- The turns that a threshold could change. `grown` is the prompt with the recorded automatic compactions undone.
SELECT
    window_id, slot, nth, position, input_fresh, cache_read, cache_write, cache_write_1h, output, web_searches, prompt,
    previous_prompt, tier_tokens, warm, expired, auto_compacted, restarted IS TRUE AS restarted,
    cached_for_an_hour OR cache_write_1h > 0 AS for_an_hour,
    prompt + tokens_compacted AS grown,
    prompt - coalesce(previous_prompt, 0) AS step,
    greatest(step, 0) AS arrived,
    if(restarted, 0, grown - if(auto_compacted, arrived, step)) AS grown_before,
    -- How far the window had grown at the user's latest message, of those that have a history before them.
    CASE WHEN NOT after_tool_result AND previous_prompt IS NOT NULL THEN grown END AS if_asked,
    max(if_asked) OVER (PARTITION BY window_id, restarts ORDER BY nth ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS asked_before,
    coalesce(if_asked, asked_before) AS asked_at
FROM _uncompacted
SEMI JOIN _trials USING (window_id)
