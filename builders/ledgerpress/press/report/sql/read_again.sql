-- What it cost, in some runs, to fetch again what each one's compactions dropped. One that no priced request
-- followed, or no tool's result, can show no cost, so it does not count.
SELECT run, count(*) AS compactions, coalesce(sum(usd), money(0)) AS usd
FROM (SELECT run, key, kind, request FROM _rotations)
JOIN (SELECT run, key, len(refetches) AS refetches FROM _audits) USING (run, key)
SEMI JOIN (SELECT run, request FROM requests WHERE usd IS NOT NULL) USING (run, request)
JOIN (SELECT run, key, context, position FROM log_rotations) USING (run, key)
LEFT JOIN (SELECT run, context, max(position) AS last_result FROM log_messages WHERE role = 'tool_result' GROUP BY ALL) USING (run, context)
LEFT JOIN (SELECT run, rotation_key AS key, total(usd) AS usd FROM _refetched GROUP BY ALL) AS costs USING (run, key)
WHERE kind = 'compaction' AND if(refetches = 0, last_result > position, usd IS NOT NULL)
    AND run IN (SELECT unnest($runs::VARCHAR[]))
GROUP BY ALL
