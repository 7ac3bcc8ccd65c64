-- The clients whose usual opening rules out a threshold that could otherwise be advised.
SELECT grade, client, usual.tokens, usual.least_threshold_tokens
FROM _openings
WHERE usual.least_threshold_tokens > 100000
ORDER BY grade, client
