-- The $most dearest tool results of each run, of those with $least_tokens or more, with what their calls asked for.
WITH dearest AS (
    SELECT run, call, tool, tokens, requests, usd, coalesce(usd, usd_carried) AS usd_priced, file, line
    FROM _tool_costs
    WHERE NOT copied AND tokens >= $least_tokens AND usd_priced > 0
    QUALIFY row_number() OVER (PARTITION BY run ORDER BY usd_priced DESC, file, line, key) <= $most
)

SELECT dearest.* EXCLUDE (call), grade, project, address, arguments, folder
FROM dearest
LEFT JOIN (SELECT run, key AS call, address, arguments, folder FROM log_tool_calls) USING (run, call)
JOIN (SELECT run, grade FROM _runs) USING (run)
LEFT JOIN (SELECT run, project FROM log_descriptions) USING (run)
ORDER BY usd_priced DESC, run, file, line, call
