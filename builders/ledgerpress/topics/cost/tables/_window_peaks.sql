-- The largest that any window of a run would have become with no automatic compaction.
/* per run */
SELECT run, max(prompt + tokens_compacted) AS peak_uncompacted
FROM _replay_windows
LEFT JOIN _uncompacted USING (window_id)
GROUP BY run
