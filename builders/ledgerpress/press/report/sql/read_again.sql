-- What it cost to fetch again what each client's compactions dropped in some runs, as far as that is known.
SELECT grade, client, count(*) AS compactions, sum(usd) AS usd
FROM compaction_audit
JOIN (SELECT run, rotation, key AS rotation_key FROM _rotations) USING (run, rotation)
LEFT JOIN (SELECT run, rotation_key, sum(usd) AS usd FROM _refetched GROUP BY ALL) AS costs USING (run, rotation_key)
JOIN (SELECT run, client FROM _runs) USING (run)
WHERE kind = 'compaction' AND usd_refetch IS NOT NULL AND run IN (SELECT unnest($runs::VARCHAR[]))
GROUP BY ALL
HAVING sum(costs.usd) >= 0.01
