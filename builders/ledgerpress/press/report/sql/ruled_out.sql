-- The clients whose usual opening rules out a threshold that could otherwise be advised.
SELECT grade, client, usual.tokens, usual.least_threshold_tokens
FROM _openings
WHERE rules_some_out
ORDER BY grade, client
