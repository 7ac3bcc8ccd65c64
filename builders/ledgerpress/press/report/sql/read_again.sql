-- What it cost, in some runs, to fetch again what each one's compactions dropped. One that no priced request followed
-- can show no cost, so it does not count.
SELECT grade, client, run, count(*) AS compactions, coalesce(sum(usd), money(0)) AS usd
FROM compaction_audit
SEMI JOIN (SELECT run, request FROM requests WHERE usd IS NOT NULL) USING (run, request)
JOIN (SELECT run, rotation, key AS rotation_key FROM _rotations) USING (run, rotation)
LEFT JOIN (SELECT run, rotation_key, sum(usd) AS usd FROM _refetched GROUP BY ALL) AS costs USING (run, rotation_key)
JOIN (SELECT run, client FROM _runs) USING (run)
WHERE kind = 'compaction' AND usd_refetch IS NOT NULL AND run IN (SELECT unnest($runs::VARCHAR[]))
GROUP BY ALL
