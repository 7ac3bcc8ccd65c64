-- Changes to a prompt that made no break, because little was lost or because the run never read its cache.
SELECT
    count(*) AS requests, what, fix_line(client, words) AS fix, arg_min(block, (at_ms, key)) AS block,
    first(before ORDER BY at_ms, key) AS text_before, first(after ORDER BY at_ms, key) AS text_after
FROM log_comparisons AS compared
SEMI JOIN (SELECT run, key FROM _attempts WHERE kind = 'conversation') USING (run, key)
ANTI JOIN _breaks USING (run, key)
JOIN (SELECT run, client FROM _runs) USING (run)
JOIN _cause_words AS words ON words.name = change
WHERE at_ms >= $since_ms AND change <> 'history_replaced'
GROUP BY ALL
ORDER BY requests DESC, what, fix
