-- Each window under each compaction threshold that could change it.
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
