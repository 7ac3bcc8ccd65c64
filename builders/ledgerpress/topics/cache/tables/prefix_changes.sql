-- One row for each conversation request that did more than append to the one that it continues.
-- Needs: a recording, or a log that pins down its requests, as current Claude Code and Codex logs do.
-- * request: the request's number
-- * context: its window
-- * level: where a cache meets the first change: model, tools, system, settings or messages
-- * block: the changed block's path in the request, or the setting's name
-- * change: what kind of change it is, such as clock, tool_added or result_rewritten
-- * tool: the tool that the block defines, calls or answers
-- * kept_share: how much of the earlier prompt comes before the change, by size
-- * possible_share: how much of it was sent again at all, and so could have been kept
-- * expected_share: how much of it the provider's rules say should have been read from the cache
-- * sizes_estimated: whether the shares rest on estimated sizes, as they do from a log
-- * usd: what the request's cache break cost; null if it had none
-- * what: the change in plain words
-- * also_changed: a second change that would have lost the cache by itself: a setting, a clock, an instructions file or the skills
SELECT
    run, grade, request, attempts.context, level, block, change, tool,
    share(kept_bytes, previous_bytes) AS kept_share,
    share(possible_bytes, previous_bytes) AS possible_share,
    share(expected_bytes, previous_bytes) AS expected_share,
    sizes_estimated, breaks.usd, compared.file, compared.line, words.what, "also" AS also_changed
FROM log_comparisons AS compared
JOIN _attempts AS attempts USING (run, key)
JOIN _runs USING (run)
LEFT JOIN _breaks AS breaks USING (run, key)
LEFT JOIN _cause_words AS words ON words.name = change
WHERE level IS NOT NULL AND kind = 'conversation'
ORDER BY place, sequence
