-- The runs that did something in a period, and those that began in it and have no calls to go by.
WITH events AS (
    SELECT run, at_ms FROM _calls WHERE NOT copied
    UNION ALL
    SELECT run, at_ms FROM log_rotations WHERE NOT copied
),

dated AS (
    FROM events
    UNION ALL
    SELECT run, started_ms FROM _runs ANTI JOIN events USING (run)
)

SELECT DISTINCT run FROM dated WHERE coalesce(at_ms >= $from_ms AND at_ms < $until_ms, $or_undated)
