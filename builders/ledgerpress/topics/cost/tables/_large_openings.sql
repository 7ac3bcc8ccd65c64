-- The runs that began with a large prompt, which may be instructions and tools. `least_threshold_tokens` leaves room to
-- work after a compaction, as in `_replayed_compactions`.
/* per run */
SELECT
    run,
    max(least_prompt) AS opening_tokens,
    max(least_prompt) + 30000 AS least_threshold_tokens,
    bool_or(shows_opening) AS shows_opening
FROM _replay_windows
WHERE opens_session AND least_prompt > 50000
GROUP BY run
