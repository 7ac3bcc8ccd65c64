-- The clients that compacted, or otherwise cut a window, in some runs.
SELECT DISTINCT grade, client FROM _run_bills WHERE rotations > 0 AND run IN (SELECT unnest($runs::VARCHAR[]))
