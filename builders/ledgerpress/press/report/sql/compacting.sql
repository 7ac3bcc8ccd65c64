-- The clients that compacted in some runs.
SELECT DISTINCT grade, client
FROM log_rotations
JOIN (SELECT run, grade, client FROM _runs) USING (run)
WHERE kind = 'compaction' AND run IN (SELECT unnest($runs::VARCHAR[]))
