-- The files of some runs and of their quizzes, and those of any other run that has one of their requests and so may own it.
-- A notice that is of no run is shown with any.
WITH chosen AS (SELECT unnest($runs::VARCHAR[]) AS run),

related AS (
    FROM chosen
    UNION
    SELECT run FROM log_requests WHERE key IN (SELECT key FROM log_requests SEMI JOIN chosen USING (run))
)

SELECT file FROM _raw_runs SEMI JOIN related USING (run)
UNION SELECT file FROM log_requests SEMI JOIN related USING (run)
UNION SELECT file FROM log_sittings SEMI JOIN chosen USING (run)
UNION SELECT file FROM log_verdicts SEMI JOIN chosen USING (run)
UNION SELECT file FROM log_notices WHERE run IS NULL
