-- The files of some runs, and those that bear on every run: with rows of no run, or beside something that cannot be opened.
WITH chosen AS (SELECT unnest($runs::VARCHAR[]) AS run)

SELECT file FROM log_runs SEMI JOIN chosen USING (run)
UNION SELECT file FROM log_notices WHERE run IS NULL
UNION SELECT file FROM log_questions WHERE run IS NULL
UNION SELECT beside FROM _unreadable WHERE beside IS NOT NULL
