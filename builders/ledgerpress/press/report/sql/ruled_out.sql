-- The clients whose usual opening rules out a threshold that would otherwise have saved money.
WITH paying AS (
    SELECT grade, client, threshold_tokens
    FROM _action_runs
    WHERE action = 'compact' AND threshold_tokens >= least_advised_tokens()
    GROUP BY ALL
    HAVING total(usd_saving) >= 0.01
)

SELECT DISTINCT grade, client, usual.tokens, usual.least_threshold_tokens
FROM _openings
JOIN paying USING (grade, client)
WHERE threshold_tokens < usual.least_threshold_tokens
ORDER BY grade, client
