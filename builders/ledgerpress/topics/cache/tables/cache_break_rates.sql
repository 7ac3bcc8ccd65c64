-- One row for each run and kind of thing that can come before a request: how often the cache then broke.
-- Needs: per-request ledgers that read from a cache.
-- * preceded_by: rotation if one came just before; else user, tool_result, assistant or injected
-- * requests: the requests that had a previous one to be compared with
-- * breaks: how many of them broke the cache
-- * break_rate: the second over the first
-- * unexplained: the breaks with no diagnosed or inferred cause
-- * usd: what all the breaks cost above the cached price
WITH compared AS (
    SELECT run, request, if(rotated.call_id IS NULL, preceded_by, 'rotation') AS preceded_by
    FROM _turns
    JOIN (SELECT run, event_id(run, key) AS call_id, request, preceded_by FROM _attempts) USING (call_id)
    SEMI JOIN (FROM _call_counts WHERE reads_cache) USING (run)
    LEFT JOIN (SELECT DISTINCT call_id FROM _arrivals WHERE event = 'rotation') AS rotated USING (call_id)
    WHERE comparable
)

SELECT
    run,
    runs.grade,
    compared.preceded_by,
    count(*) AS requests,
    count(cause) AS breaks,
    share(count(cause), count(*)) AS break_rate,
    count(*) FILTER (basis = 'unexplained') AS unexplained,
    total(if(cause IS NULL, 0, usd)) AS usd
FROM compared
JOIN _runs AS runs USING (run)
LEFT JOIN cache_breaks USING (run, request)
GROUP BY run, runs.grade, compared.preceded_by, place
ORDER BY place, compared.preceded_by
