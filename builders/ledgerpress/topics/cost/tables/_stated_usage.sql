-- The totals of runs that have no per-request rows, with the columns that pricing asks of a request.
-- It has no `at_ms`, or a period would cut it as a table of events.
SELECT stated.*, day, NULL::VARCHAR AS provider, NULL::VARCHAR AS modifier, 0 AS cache_write_1h, 0 AS web_searches
FROM log_run_totals AS stated
JOIN (SELECT run, day FROM _runs WHERE NOT itemised) USING (run)
