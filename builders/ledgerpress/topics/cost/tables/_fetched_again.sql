-- What each run paid for tool results identical to one that the same agent had already been given.
/* per run */
SELECT run, total(repeat::INTEGER)::BIGINT AS results, total(CASE WHEN repeat THEN usd WHEN NOT repeat THEN 0 END) AS usd
FROM _tool_costs
WHERE NOT copied
GROUP BY run
