-- What it cost to fetch again what each client's compactions dropped, as far as that is known.
SELECT grade, client, count(usd_refetch) AS compactions, sum(usd_refetch) AS usd
FROM compaction_audit
JOIN (SELECT run, client FROM _runs) USING (run)
WHERE kind = 'compaction'
GROUP BY ALL
HAVING usd >= 0.01
