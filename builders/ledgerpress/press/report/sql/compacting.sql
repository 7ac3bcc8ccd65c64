-- Those of some runs that have a compaction of their own.
SELECT grade, client, run
FROM _run_sums
JOIN (SELECT run, grade, client FROM _runs) USING (run)
WHERE has_compacted AND run IN (SELECT unnest($runs::VARCHAR[]))
